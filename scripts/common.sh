# shellcheck shell=bash
# Shared by the scripts in this folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
export PATH=$tools/venv/bin:$PATH

say() { printf '%s\n' "$*" >&2; }

# build DIR [MESON OPTION...] [-- TARGET...]: configures DIR the first time or when an option is new, then builds.
build() {
  local dir=$root/$1 options=()
  shift
  while (($#)) && [[ $1 != -- ]]; do
    options+=("$1")
    shift
  done
  (($# == 0)) || shift
  if [[ ! -f $dir/build.ninja ]]; then
    meson setup "$dir" "$root" "${options[@]}" >&2 || return
    printf '%s\n' "${options[@]}" >"$dir/options.given"
  fi
  for option in "${options[@]}"; do
    grep -qsxFe "$option" "$dir/options.given" && continue
    meson configure "$dir" "$option" >&2 || return
    printf '%s\n' "$option" >>"$dir/options.given"
  done
  ninja -C "$dir" -j "$(nproc)" "$@" | sed '/^ninja: \(Entering\|no work\)/d' >&2
}

# python_environment DIR REQUIREMENTS [PIP OPTION...]: a virtual environment, installed again when the list changes.
python_environment() {
  local dir=$1 requirements=$2
  shift 2
  local stamp=$dir/installed-${requirements//\//_}
  requirements=$root/$requirements
  cmp -s "$requirements" "$stamp" && return
  say "Installing ${requirements#"$root"/} into ${dir#"$root"/}"
  [[ -x $dir/bin/pip ]] || python3 -m venv "$dir" || return
  "$dir/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" "$@" >&2 || return
  cp "$requirements" "$stamp"
}

# install_wheel BUILD SITE: builds the wheel from the objects in the Meson folder BUILD, and installs it into SITE.
install_wheel() {
  local dir=$root/$1 level status
  level=$(meson introspect "$dir" --buildoptions |
    python -c 'import json, sys; print(*(o["value"] for o in json.load(sys.stdin) if o["name"] == "optimization"))')
  pip install --quiet --disable-pip-version-check --no-build-isolation --upgrade --target "$2" "$root" \
    --config-settings=build-dir="$dir" --config-settings=setup-args=-Doptimization="$level"
  status=$?
  meson configure "$dir" -Dpython=false >/dev/null
  return "$status"
}

# need_toolchain go|rust: says what is missing. Debian 12's own packages of both are too old.
need_toolchain() {
  local version least tools_needed hint
  if [[ $1 == go ]]; then
    version=$(go env GOVERSION 2>/dev/null || true) least=1.24 tools_needed=(gofmt) hint="from go.dev/dl or conda-forge"
  else
    version=$(rustc -V 2>/dev/null || true) least=1.77 tools_needed=(cargo cargo-clippy rustfmt) hint="with rustup"
  fi
  [[ $version =~ [0-9]+\.[0-9]+ ]] && printf '%s\n' "$least" "${BASH_REMATCH[0]}" | sort -CV &&
    hash "${tools_needed[@]}" && return
  say "This needs $1 $least or later, with ${tools_needed[*]}; found ${version:-none}. Install it $hint."
  return 2
}
