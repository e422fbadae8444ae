#!/usr/bin/env bash
# Installs a CPU build of ONNX Runtime from conda-forge into build-onnxruntime, and prints that folder.
set -euo pipefail
package='onnxruntime-cpp=1.24.2=*_cpu'
folder=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)/build-onnxruntime

exec 9<"${BASH_SOURCE[0]}"
flock 9
if [[ $(cat "$folder/package.txt" 2>/dev/null) != "$package" ]]; then
    if ! command -v micromamba >/dev/null; then
        echo "Without micromamba, install ONNX Runtime yourself and give Meson -Donnxruntime=PREFIX." >&2
        exit 1
    fi
    echo "Installing $package into $folder" >&2
    micromamba create -q -y -p "$folder" -c conda-forge "$package" >&2
    unpacked=$(sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$folder"/conda-meta/onnxruntime-cpp-*.json)
    mkdir -p "$folder/share/licenses"
    cp -rT "$unpacked/info/licenses" "$folder/share/licenses/onnxruntime"
    echo "$package" >"$folder/package.txt"
fi
echo "$folder"
