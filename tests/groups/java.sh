# shellcheck shell=bash
# The jar, installed by Maven and used by a Maven project outside the checkout. Any javac -Xlint warning fails.
scripts/setup java || exit
project=$(mktemp -d)
trap 'rm -rf "$project"' EXIT

step "jar" mvn -B -q -f bindings/java install -Dmeson.build=build || exit

use_the_jar() {
  cp -r tests/bindings/java/. "$project"
  LC_ALL=C.UTF-8 mvn -B -q -f "$project" test -Dcheckout="$PWD" -Dreports="$REPORTS"
}
step "java" use_the_jar
pytest_step "Java manual" tests/bindings/test_java.py
