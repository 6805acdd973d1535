# shellcheck shell=bash
# The C interface under AddressSanitizer and UBSan, and the threaded tests under ThreadSanitizer: with clang, and no warning.
scripts/setup guest sanitizers || exit
findings=$(mktemp -d)
trap 'rm -rf "$findings"' EXIT
# Reports go to files, so that one counts even where a test expects its program to fail.
export {ASAN,UBSAN,TSAN}_OPTIONS="log_path=$findings/report:halt_on_error=1:print_stacktrace=1"

# sanitized_build DIR SANITIZERS [TARGET...]
sanitized_build() {
  CC=clang-19 CXX=clang++-19 build "$1" -Dtests=true -Db_sanitize="$2" -Doptimization=0 -Dunity_size=100 -Dwerror=true \
    -Db_lundef=false -- "${@:3}"
}

if [[ -z ${every_suite:-} ]]; then
  step "build with ASan and UBSan" sanitized_build build/address address,undefined tests/{test_capi,fuzz/test_fuzz} &&
    for suite in build/address/tests/{test_capi,fuzz/test_fuzz}; do step "$suite" boost_suite "$suite"; done
elif step "build with ASan and UBSan" sanitized_build build/address address,undefined; then
  boost_steps build/address
  ACCELPLAN_BUILD=build/address pytest_step "command line and guest, with ASan and UBSan" -n auto tests/cli tests/guest
fi

if step "build with TSan" sanitized_build build/thread thread \
  capi/libaccelplan.so.1.0.0 tests/{guest/host,probe/libnvml_new.so,place/cluster_threads}; then
  step "a cluster's threads, with TSan" build/thread/tests/place/cluster_threads
  ACCELPLAN_BUILD=build/thread pytest_step "shared handles, with TSan" tests/guest/test_threads.py
fi

no_findings() { ! grep -r '' "$findings"; }
step "sanitizers' reports" no_findings
