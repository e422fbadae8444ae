#!/usr/bin/env bash
# Builds a Linux wheel of the Python package with the server and its libraries inside.
# Usage: scripts/build-wheel.sh SERVER_PROGRAM OUTPUT_DIRECTORY
# Needs the Python packages build, hatchling, grpcio-tools, auditwheel and patchelf.
set -euo pipefail

if [ $# -ne 2 ]; then
  echo "usage: $0 SERVER_PROGRAM OUTPUT_DIRECTORY" >&2
  exit 2
fi
root=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

mkdir -p "$scratch/bin/licenses"
install -s "$1" "$scratch/bin/axdsp-server"

# The libraries that auditwheel copies into the wheel bring their licences with them.
for library in $(ldd "$1" | awk '$3 ~ /^\// && $1 !~ /^lib(c|m|z|gcc_s|atomic)\.so/ { print $1 }'); do
  if package=$(dpkg-query --search "*/$library" 2>/dev/null); then
    package=${package%%:*}
    cp "/usr/share/doc/$package/copyright" "$scratch/bin/licenses/$package.txt" && continue
  fi
  echo "$0: found no licence for $library; add it before you distribute the wheel" >&2
done

AXDSP_WHEEL_BUNDLE=$scratch/bin python3 -m build --wheel --no-isolation --outdir "$scratch" "$root/client/python"
python3 -m auditwheel repair --wheel-dir "$2" "$scratch"/*.whl
