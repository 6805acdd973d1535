# shellcheck shell=bash
# The Boost.Test suites of src/ and of the C ABI.
boost_steps build
