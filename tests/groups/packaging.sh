# shellcheck shell=bash
# Installing as a user does. meson dist takes the last commit, not the working tree.
scripts/setup packaging python java shells && need_toolchain go && need_toolchain rust || exit
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

# Every install builds the core, unoptimized: CXXFLAGS follows its own flags. All but the first come from ccache.
export CXXFLAGS=-O0 CCACHE_IGNOREOPTIONS='-O*' CCACHE_BASEDIR=$folder TMPDIR=$folder
pytest_step "installs, notices, man page and completion" tests/packaging

install_from_archive() (
  meson dist -C build --no-tests --allow-dirty --formats gztar >/dev/null || exit
  tar -C "$folder" -xf "build/meson-dist/accelplan-$(build/cli/accelplan --version | cut -d' ' -f2).tar.gz" || exit
  cd "$folder"/accelplan-* || exit
  meson setup build --prefix "$folder/prefix" >/dev/null && ninja --quiet -C build -j "$(nproc)" &&
    meson install -C build --quiet || exit
  cd "$folder" && rm -r accelplan-* || exit
  [[ -s prefix/share/man/man1/accelplan.1 ]] &&
    prefix/bin/accelplan plan llama-3.1-70b --on p5.48xlarge --context 32k | grep '^Fits'
)
step "meson dist" install_from_archive

# With no library to be found and no download allowed, one command installs all that is missing.
names_what_is_missing() {
  PKG_CONFIG_LIBDIR=/nonexistent CMAKE=false meson setup "$folder/bare" --wrap-mode=nodownload >"$folder/log" && return 1
  grep 'sudo apt-get install .*nlohmann-json3-dev.*libyaml-dev.*libcli11-dev' "$folder/log"
}
step "missing dependencies" names_what_is_missing
