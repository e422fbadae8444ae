#!/usr/bin/env bash
# Builds one of client/examples in a copy outside the checkout, and prints the copy's directory.
# Usage: scripts/build-example.sh go|java|node|rust
# Copies are kept in $AXDSP_EXAMPLES_DIR, by default in the user's cache, so that later builds are quick.
set -euo pipefail

language=${1:-}
if ! [[ $language =~ ^(go|java|node|rust)$ ]]; then
  echo "usage: $0 go|java|node|rust" >&2
  exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
copy=${AXDSP_EXAMPLES_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/axdsp-examples}/$language
example=client/examples/$language

mkdir -p "$copy/$example"
exec 9>"$copy/lock"
flock 9

sources() {
  tar -C "$root" -c --sort=name --mtime=@0 --exclude={bin,dist,gen,node_modules,relabel,target} proto/axdsp "$example"
}

build() {
  case $language in
    go) go generate && go build -o relabel ;;
    java) mvn --batch-mode --quiet compile ;;
    node) npm ci && npm run build ;;
    rust) cargo build --locked --quiet ;;
  esac
}

digest=$(sources | sha256sum)
if [ "$digest" != "$(cat "$copy/built" 2>/dev/null)" ]; then
  rm -rf "$copy/built" "$copy/proto"
  # Only Cargo's output is worth keeping; the other tools have caches of their own.
  find "$copy/$example" -mindepth 1 -maxdepth 1 ! -path '*/rust/target' -exec rm -rf {} +
  sources | tar -C "$copy" -x --touch
  (cd "$copy/$example" && build) >&2 9>&-
  echo "$digest" >"$copy/built"
fi
echo "$copy/$example"
