#!/usr/bin/env bash
# usage: fuzz.sh BUILD LIBFUZZER_LIMIT [TARGET]...
# Runs the fuzz targets from a fixed seed and the seed inputs. Findings are left in BUILD/findings.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
build=$1 limit=$2
shift 2
(($#)) || mapfile -t targets < <(find tests/fuzz -name 'fuzz_*.c' | sed 's/.*fuzz_\(.*\)\.c/\1/' | sort)
((!$#)) || targets=("$@")

fuzz_one() {
    local build=$1 limit=$2 name=$3
    local log=$build/findings/$name.log
    if "$build/tests/fuzz/fuzz_$name" "$build/corpus/$name" -seed=1 "$limit" -timeout=60 -rss_limit_mb=3072 \
        -artifact_prefix="$build/findings/$name-" >"$log" 2>&1; then
        echo "$name: $(grep -a '^Done' "$log")"
    else
        tail -n 60 "$log"
        return 1
    fi
}
export -f fuzz_one

mkdir -p "$build/findings"
for name in "${targets[@]}"; do
    rm -rf "$build/corpus/$name"
    mkdir -p "$build/corpus/$name"
done
PYTHONPATH=tests/system:client/python/src python tests/fuzz/seeds.py "$build/corpus"
printf '%s\n' "${targets[@]}" | xargs -P "$(nproc)" -n 1 bash -c 'fuzz_one "$@"' fuzz "$build" "$limit"
