#!/usr/bin/env bash
# Runs ./dev demo in a new minimal Debian system, which shows that it installs all that the build needs.
# Usage: scripts/demo-in-clean-root.sh RELEASE, such as trixie. It needs root and mmdebstrap.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
release=$1
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

git ls-files -z --cached --others --exclude-standard | tar -c --null --ignore-failed-read -T - -f "$scratch/source.tar"
own_release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
sources=$(scripts/apt-sources.sh)
sed "s/\b$own_release\b/$release/g" "$sources" >"$scratch/${sources##*/}"

# shellcheck disable=SC2016 # mmdebstrap sets $1 to the new root.
mmdebstrap --variant=apt --format=null --dpkgopt=force-unsafe-io \
    --customize-hook='mkdir "$1/axdsp"' --customize-hook="tar-in $scratch/source.tar /axdsp" \
    --customize-hook='chroot "$1" env -i PATH=/usr/sbin:/usr/bin CI=true /axdsp/dev demo' \
    "$release" /dev/null "$scratch/${sources##*/}" >"$scratch/log" 2>&1 || {
    tail -n 60 "$scratch/log"
    exit 1
}
grep 'labels' "$scratch/log"
