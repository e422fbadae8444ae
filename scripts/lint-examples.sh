#!/usr/bin/env bash
# Checks the examples with each language's own formatter and linter. The C one is checked with the other C.
# Usage: scripts/lint-examples.sh [go|java|node|rust]...
set -euo pipefail

repository=$(cd "$(dirname "$0")/.." && pwd)
[ $# -gt 0 ] || set -- go java node rust
for language in "$@"; do
  directory=$("$(dirname "$0")/build-example.sh" "$language")
  (
    cd "$directory"
    case $language in
      go)
        gofmt -d ./*.go "$repository/tests/bench/go" | diff /dev/null -
        go vet .
        ;;
      java) mvn --batch-mode --quiet fmt:check checkstyle:check ;;
      node) npm run --silent lint ;;
      rust)
        cargo fmt --check
        cargo fmt --check --manifest-path "$repository/examples/plugins/rust/Cargo.toml"
        cargo clippy --locked --quiet -- -D warnings
        ;;
    esac
  )
  echo "$language: clean"
done
