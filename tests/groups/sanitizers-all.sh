# shellcheck shell=bash
# As the group "sanitizers", for every suite. It is too long for CI.
# shellcheck source=tests/groups/sanitizers.sh
every_suite=true source tests/groups/sanitizers.sh
