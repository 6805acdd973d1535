# shellcheck shell=bash
# Launch files, handed to the real programs that read them. Each server listens on loopback only.

# Kubernetes.

# torchrun, Slurm, and the engines' own argument parsers.
