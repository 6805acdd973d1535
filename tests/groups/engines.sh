# shellcheck shell=bash
# Launch files, handed to the real programs that read them. Each server listens on loopback only.

# install_programs NAME PACKAGE...: from conda-forge, into .tools/NAME.
install_programs() {
  local folder=$PWD/.tools/$1
  shift
  [[ $(cat "$folder/installed" 2>/dev/null) != "$*" ]] || return 0
  hash micromamba 2>/dev/null || { say "This needs micromamba, to install $* from conda-forge." && return 2; }
  micromamba create --yes --quiet --prefix "$folder" --override-channels --channel conda-forge "$@" &&
    echo "$*" >"$folder/installed"
}

install_kubernetes() {
  need_toolchain go && scripts/setup java && mvn -B -q -f bindings/java install -Dmeson.build=build &&
    install_programs kubernetes kubernetes-server=1.34.3 kubernetes-client=1.34.3 etcd=3.4.16
}
step "Kubernetes setup" install_kubernetes && pytest_step "Kubernetes" tests/engines/test_kubernetes_*.py

step "Docker setup" install_programs compose docker-compose=5.5.1 docker-cli=29.5.2 &&
  pytest_step "Docker" tests/engines/test_compose.py

# torchrun, Slurm, and the engines' own argument parsers.
install_launchers() {
  scripts/setup engines && python_environment .tools/oracle scripts/needs/oracle.pip &&
    python_environment .tools/parsers scripts/needs/parsers.pip --no-deps --no-compile
}
step "launchers' setup" install_launchers &&
  pytest_step "launchers" tests/engines/test_{torchrun,slurm,parsers}.py

# llama.cpp, with a small model that the oracle's torch converts.
install_llama_cpp() {
  python_environment .tools/oracle scripts/needs/oracle.pip && python tests/real_llama_cpp.py .tools/oracle/bin/python
}
step "llama.cpp's setup" install_llama_cpp && pytest_step "llama.cpp" tests/engines/test_llama_server.py
