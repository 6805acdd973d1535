# shellcheck shell=bash
# Launch files, handed to the real programs that read them. Each server listens on loopback only.

# Kubernetes.

# torchrun, Slurm, and the engines' own argument parsers.
install_launchers() {
  scripts/setup engines && python_environment .tools/oracle scripts/needs/oracle.pip &&
    python_environment .tools/parsers scripts/needs/parsers.pip --no-deps --no-compile
}
step "launchers' setup" install_launchers &&
  pytest_step "launchers" tests/engines/test_{torchrun,slurm,parsers}.py
