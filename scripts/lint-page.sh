#!/usr/bin/env bash
# Checks the scope's page with Biome and TypeScript; with --format, formats it instead.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/../client/cli/scope"

if ! cmp -s package-lock.json node_modules/installed.json; then
    npm ci --silent
    cp package-lock.json node_modules/installed.json
fi
if [[ ${1:-} == --format ]]; then npm run --silent format; else npm run --silent lint; fi
