# shellcheck shell=bash
# shellcheck disable=SC2154  # common.sh sets root and tools
# Builds the npm package and the calculator. Sourced after common.sh.

emscripten_release=4.0.9
# Not Emscripten's bin, whose Python, Node and linker would hide the system's.
export PATH=$tools/node/bin:$PATH:$tools/emscripten/lib/emscripten-$emscripten_release
if hash ccache 2>/dev/null; then export EM_COMPILER_WRAPPER=ccache; fi

# install_node_modules: the locked tools, installed again when the lock changes.
install_node_modules() (
  need_toolchain node || return
  cd "$root" && exec 9<package.json && flock 9
  cmp -s package-lock.json node_modules/installed && return
  say "Installing package-lock.json into node_modules"
  npm ci --silent --ignore-scripts --no-audit --no-fund >&2 && cp package-lock.json node_modules/installed
)

# compile_typescript: the package's JavaScript and types, and the calculator's settings. It needs no WebAssembly.
compile_typescript() (
  install_node_modules || return
  cd "$root" && exec 9<package.json && flock 9
  # The linters may be reading these files meanwhile, so they are written only when a source has changed.
  stamp=bindings/js/src/generated/compiled
  sources=(include data codegen/*.py bindings/js/{src,tsconfig.json} package-lock.json)
  [[ -f $stamp && -d bindings/js/dist && -z $(find "${sources[@]}" -type f -newer "$stamp" -print -quit) ]] && return
  python3 -B codegen/typescript.py sources bindings/js/src/generated &&
    python3 -B codegen/calculator.py web/calculator/generated/settings.ts &&
    node_modules/.bin/tsc -p bindings/js && touch "$stamp"
)

# Those of every build, and those of Emscripten's loader and C library.
write_notices() {
  local emscripten
  emscripten=$(em-config EMSCRIPTEN_ROOT) && cat "$root/build/wasm/data/THIRD_PARTY_NOTICES" &&
    printf '\n\nEmscripten, https://emscripten.org, and its copy of musl\n\n' &&
    cat "$emscripten/LICENSE" "$emscripten/system/lib/libc/musl/COPYRIGHT"
}

# build_package: bindings/js/dist, which is all that npm packs.
build_package() {
  "$root/scripts/setup" && need_toolchain emscripten && compile_typescript || return
  [[ ! -d $tools/binaryen ]] || export EM_BINARYEN_ROOT=$tools/binaryen
  build build/wasm --cross-file="$root/bindings/js/emscripten.ini" &&
    cp "$root"/build/wasm/bindings/js/{accelplan.wasm,accelplan.mjs,accelplan-node.mjs} "$root/bindings/js/dist" &&
    write_notices >"$root/bindings/js/dist/THIRD_PARTY_NOTICES"
}

# build_calculator: build/web, which any static host can serve.
build_calculator() {
  build_package && node "$root/web/build.mjs" calculator "$root/build/web" &&
    cp "$root/bindings/js/dist/THIRD_PARTY_NOTICES" "$root/build/web/notices.txt"
}
