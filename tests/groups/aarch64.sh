# shellcheck shell=bash
# The library cross-built for aarch64 with no warning, and its C interface and the jar under qemu. It needs Debian.
scripts/setup aarch64 java swig || exit
sysroot=$PWD/build/aarch64-root

# Debian's arm64 packages, unpacked beside the build: the system's own lists and architectures stay as they are.
unpack_libraries() (
  [[ ! -d $sysroot/usr/lib/jvm ]] || exit 0
  folder=$(mktemp -d)
  trap 'rm -rf "$folder"' EXIT
  chmod 777 "$folder"
  mkdir -p "$folder"/{lists,cache/archives}/partial
  apt=(apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 -o Dir::State::Status=/dev/null
    -o Dir::State::Lists="$folder/lists" -o Dir::Cache="$folder/cache")
  boost=$(dpkg-query -W -f '${Version}' libboost-test-dev | cut -d. -f1,2)
  cd "$folder" || exit
  "${apt[@]}" update && "${apt[@]}" download nlohmann-json3-dev lib{fmt,yaml,pugixml,cli11,curl4-openssl}-dev \
    "libboost-test$boost"{-dev,.0} openjdk-17-jre-headless zlib1g || exit
  for package in *.deb; do dpkg-deb --extract "$package" root || exit; done
  # The JVM's links to its settings would lead out of the folder.
  while read -r link; do ln -sfn "$sysroot$(readlink "$link")" "$link"; done < <(find root -lname '/*')
  rm -rf "$sysroot" && mv root "$sysroot"
)
step "arm64 libraries" unpack_libraries || exit

printf "[constants]\nsysroot = '%s'\n" "$sysroot" >"$sysroot/paths.ini"
cross_build() {
  [[ -f build/aarch64/build.ninja ]] || meson setup build/aarch64 --cross-file "$sysroot/paths.ini" \
    --cross-file tests/aarch64.ini -Dtests=true -Doptimization=0 -Dunity_size=100 -Dwerror=true >&2 || return
  build build/aarch64 -- tests/{test_capi,bindings/conformance,guest/host,probe/libnvml_new.so}
}
step "build for aarch64" cross_build || exit

export ACCELPLAN_BUILD=build/aarch64 ACCELPLAN_EMULATOR=qemu-aarch64 QEMU_LD_PREFIX=/usr/aarch64-linux-gnu
LD_LIBRARY_PATH=$sysroot/usr/lib/aarch64-linux-gnu step "C interface on aarch64" \
  boost_suite qemu-aarch64 build/aarch64/tests/test_capi
step "conformance on aarch64" \
  qemu-aarch64 build/aarch64/tests/bindings/conformance tests/bindings/conformance.json "$(mktemp -d -p "$sysroot")"
pytest_step "guest on aarch64" tests/guest/test_{null,saved,stack}.py

step "jar for both processors" mvn -B -q -f bindings/java package -Dmeson.build=build -Dmeson.cross=build/aarch64 || exit
ACCELPLAN_SYSROOT=$sysroot pytest_step "jar on both processors" tests/bindings/both_processors.py
