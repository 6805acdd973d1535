# shellcheck shell=bash
# The Boost.Test suites of src/ and of the C ABI.
boost_suite() { "$1" --report_level=no "--logger=HRF,error,stdout:JUNIT,error,$REPORTS/boost.xml"; }
for suite in build/tests/test_*; do
  [[ -f $suite && -x $suite ]] && step "${suite##*/test_}" boost_suite "$suite"
done
