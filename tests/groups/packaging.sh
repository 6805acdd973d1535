# shellcheck shell=bash
# Installing as a user does. pip and meson dist take the last commit, not the working tree.
scripts/setup python shells || exit
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

install_from_git() (
  checkout=$PWD
  cd "$folder" && python3 -m venv venv || exit
  PATH=${PATH//"$checkout/.tools/venv/bin:"/}
  venv/bin/pip install --quiet --disable-pip-version-check --config-settings=setup-args=-Doptimization=0 \
    "git+file://$checkout" || exit
  sed 's/^```.*//' "$checkout/docs/python.md" >page.txt
  venv/bin/python -m doctest page.txt && venv/bin/accelplan plan llama-3.1-70b --on p5.48xlarge --context 32k >/dev/null
)
step "pip install from git" install_from_git

install_from_archive() (
  meson dist -C build --no-tests --allow-dirty --formats gztar >/dev/null || exit
  tar -C "$folder" -xf "build/meson-dist/accelplan-$(build/cli/accelplan --version | cut -d' ' -f2).tar.gz" || exit
  cd "$folder"/accelplan-* || exit
  meson setup build --prefix "$folder/prefix" -Doptimization=0 >/dev/null && ninja --quiet -C build -j "$(nproc)" &&
    meson install -C build --quiet || exit
  cd "$folder" && rm -r accelplan-* || exit
  [[ -s prefix/share/man/man1/accelplan.1 ]] &&
    prefix/bin/accelplan plan llama-3.1-70b --on p5.48xlarge --context 32k | grep '^Fits'
)
step "meson dist" install_from_archive
pytest_step "man page and completion" tests/packaging

# With no library to be found and no download allowed, one command installs all that is missing.
names_what_is_missing() {
  PKG_CONFIG_LIBDIR=/nonexistent CMAKE=false meson setup "$folder/bare" --wrap-mode=nodownload >"$folder/log" && return 1
  grep 'sudo apt-get install .*nlohmann-json3-dev.*libyaml-dev.*libcli11-dev' "$folder/log"
}
step "missing dependencies" names_what_is_missing
