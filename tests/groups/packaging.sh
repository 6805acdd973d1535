# shellcheck shell=bash
# pip install from a git URL, in an isolated build, as a user has it. It installs the last commit, not the working tree.
scripts/setup python || exit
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

# With no library to be found and no download allowed, one command installs all that is missing.
names_what_is_missing() {
  PKG_CONFIG_LIBDIR=/nonexistent CMAKE=false meson setup "$folder/bare" --wrap-mode=nodownload >"$folder/log" && return 1
  grep 'sudo apt-get install .*nlohmann-json3-dev.*libyaml-dev.*libcli11-dev' "$folder/log"
}
step "missing dependencies" names_what_is_missing
