# shellcheck shell=bash
# Launch files, handed to the real programs that read them. Each server listens on loopback only.

# Kubernetes.
install_kubernetes() {
  local packages=(kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16) folder=$PWD/.tools/kubernetes
  need_toolchain go || return
  [[ $(cat "$folder/installed" 2>/dev/null) != "${packages[*]}" ]] || return 0
  hash micromamba 2>/dev/null || { say "This needs micromamba, to install ${packages[*]} from conda-forge." && return 2; }
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "${packages[@]}" &&
    echo "${packages[*]}" >"$folder/installed"
}
step "Kubernetes setup" install_kubernetes && pytest_step "Kubernetes" tests/engines/test_kubernetes_*.py

# torchrun, Slurm, and the engines' own argument parsers.
install_launchers() {
  scripts/setup engines && python_environment .tools/oracle scripts/needs/oracle.pip &&
    python_environment .tools/parsers scripts/needs/parsers.pip --no-deps --no-compile
}
step "launchers' setup" install_launchers &&
  pytest_step "launchers" tests/engines/test_{torchrun,slurm,parsers}.py
