# shellcheck shell=bash
# Every architecture against transformers. PyTorch is large, so it has an environment of its own.
python_environment .tools/oracle scripts/needs/oracle.pip
PATH=$PWD/.tools/oracle/bin:$PATH
pytest_step "transformers" tests/oracle
