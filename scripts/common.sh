# shellcheck shell=bash
# Shared by the scripts in this folder.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
tools=$root/.tools
export PATH=$tools/venv/bin:$tools/go/bin:$PATH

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
    meson setup --reconfigure "$dir" "$root" "${options[@]}" >&2 || return  # an earlier one may have been interrupted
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
  flock "$dir" "$dir/bin/pip" install --quiet --disable-pip-version-check -r "$requirements" "$@" >&2 || return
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
  # Meson deletes what the wheel's configuration does not build, such as the man page.
  meson configure "$dir" -Dpython=false >/dev/null && build "$1" || return
  return "$status"
}

# apt_install PACKAGE...: as root, or through sudo.
apt_install() (
  local as_root=(env DEBIAN_FRONTEND=noninteractive)
  ((EUID == 0)) || as_root=(sudo "${as_root[@]}")
  # Groups of tests may run side by side, and apt-get update does not wait for its lock.
  exec 9<"$root/scripts/setup" && flock 9
  say "Installing $*"
  "${as_root[@]}" apt-get update -qq >&2 &&
    "${as_root[@]}" apt-get install -y -qq -o DPkg::Lock::Timeout=300 --no-install-recommends --no-remove "$@" >&2 9<&-
)

# enter_own_apt deb|deb-src [RELEASE]: moves to a temporary folder, where "${apt[@]}" uses the mirror of this system with
# lists of its own, so that the system's sources and packages stay as they are.
enter_own_apt() {
  work=$(mktemp -d)
  trap 'rm -rf "$work"' EXIT
  cd "$work" || exit
  mkdir -p lists/partial
  chmod 755 .
  ((EUID != 0)) || chown _apt .
  release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
  # shellcheck disable=SC2016
  mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: $release" | sed -n 1p)
  echo "$1 [target=Packages,Sources signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] $mirror ${2:-$release} main" >sources.list
  apt=(apt-get -qq -o Dir::Etc::SourceList="$work/sources.list" -o Dir::Etc::SourceParts=-
    -o Dir::State::Lists="$work/lists" -o Dir::Cache="$work")
  "${apt[@]}" update >&2
}

# need_toolchain go|rust
need_toolchain() { "$root/scripts/toolchain" "$1"; }
