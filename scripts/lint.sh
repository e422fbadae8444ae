#!/usr/bin/env bash
# Runs the formatters, linters and type checker; with --format, formats instead. ./dev lint installs them,
# and makes the build that clang-tidy reads.
set -uo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
mapfile -t c_files < <(git ls-files '*.c' '*.h')

if [[ ${1:-} == --format ]]; then
    clang-format -i "${c_files[@]}" && ruff format -q . && buf format -w proto && scripts/lint-page.sh --format
    exit
fi

status=0
check() {
    echo "-- $1"
    "$@" || status=1
}

check clang-format --dry-run --Werror "${c_files[@]}"
check ruff format --check -q .
check ruff check -q .
check python client/python/stubs.py
check mypy --no-error-summary client/python/src/axdsp client/python/*.py client/python/native scripts
check buf lint proto
check buf format --diff --exit-code proto
# shellcheck disable=SC2046
check shellcheck -x dev .ci/run $(git ls-files '*.sh')
check python scripts/tidy.py build
check scripts/lint-page.sh
check scripts/lint-examples.sh
exit $status
