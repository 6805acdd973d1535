# shellcheck shell=bash
# The library and the command, compiled and linked for macOS on arm64. Nothing here can run them. It needs Debian.
zig=$PWD/tests/macos/zig
python_environment .tools/zig scripts/needs/macos.pip && scripts/cross-libraries macos "$zig cc" "$zig c++" "$zig ar" || exit
step "build for macOS" build build/macos --cross-file=tests/macos/cross.ini -Doptimization=0 -Dunity_size=100 \
  -- cli/accelplan || exit
pytest_step "macOS binaries" tests/macos
