# shellcheck shell=bash
# The npm package, packed and installed outside the checkout.
# shellcheck source=scripts/javascript.sh
source scripts/javascript.sh
site=$(mktemp -d)
trap 'rm -rf "$site"' EXIT

install_package() {
  build_package && npm pack --silent --workspace accelplan --pack-destination "$site" &&
    cp tests/bindings/js/* tests/bindings/conformance.json docs/javascript.md "$site" &&
    echo '{"type": "module"}' >"$site/package.json" &&
    env -C "$site" npm install --silent --offline --no-audit --no-fund "$site"/accelplan-*.tgz
}
node_tests() {
  env -C "$site" node --test --test-reporter=dot --test-reporter-destination=stdout \
    --test-reporter=junit --test-reporter-destination="$REPORTS/node.xml"
}
check_types() { env -C "$site" "$PWD/node_modules/.bin/tsc" --strict --skipDefaultLibCheck --noEmit --target es2022 --module "$1" types.ts; }

step "npm package" install_package || exit
step "javascript" node_tests
step "types for Node" check_types nodenext
step "types for a bundler" check_types preserve
