#!/usr/bin/env bash
# Builds a wheel that holds its own libraries, and runs on any Linux with glibc 2.28 or later.
# Usage: scripts/build-wheel.sh OUTPUT_FOLDER. The compiler and the libraries are kept in build-wheel.
set -euo pipefail
output=$(realpath -m "$1")
cd "$(dirname "${BASH_SOURCE[0]}")/.."
tools=$PWD/build-wheel/tools machine=$(uname -m)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Debian's static libraries, which conda-forge has not. They call nothing that an old glibc does not have.
static_packages=(libnanopb-dev liblapack-dev libblas-dev)

install_tools() {
    local packages
    cmp -s scripts/packages-wheel.txt "$tools/packages.txt" && return
    if ! command -v micromamba >/dev/null; then
        echo "A portable wheel needs micromamba. For this machine alone, 'pip wheel .' will do." >&2
        exit 1
    fi
    mapfile -t packages < <(sed "/^#/d; s/ARCH/${machine/x86_64/64}/" scripts/packages-wheel.txt)
    rm -rf "$tools"
    CONDA_OVERRIDE_GLIBC=2.28 micromamba create -q -y -p "$tools" -c conda-forge "${packages[@]}"
    # glibc has its own iconv, which a dependency's header would hide.
    rm -f "$tools/include/iconv.h"
    # auditwheel counts on the system's Expat, which slim images lack. This leaves its archive to the linker.
    rm "$tools/lib/libexpat.so"
    mkdir -p "$tools/debian"
    dpkg-query --listfiles "${static_packages[@]}" | grep '\.[ah]$' | xargs cp -t "$tools/debian"
    cp scripts/packages-wheel.txt "$tools/packages.txt"
}

# source_of RECORD: the folder that a conda package was unpacked into.
source_of() {
    sed -n 's/.*"extracted_package_dir": "\(.*\)".*/\1/p' "$1"
}

# add_licences UNPACKED_WHEEL: those of the libraries that it holds.
add_licences() {
    local licences library record package
    licences=$(echo "$1"/*.dist-info)/licenses
    for library in "$1"/axdsp.libs/*; do
        library=${library##*/}
        record=$(grep -l "\"lib/${library%%-[0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f][0-9a-f]*}[-.]" \
            "$tools"/conda-meta/*.json | head -n 1)
        package=$(source_of "$record")
        cp -rT "$package/info/licenses" "$licences/${package##*/}"
    done
    cp -rT "$(source_of "$tools"/conda-meta/expat-*.json)/info/licenses" "$licences/expat"
    for package in "${static_packages[@]}"; do
        cp "/usr/share/doc/$package/copyright" "$licences/$package"
    done
}

install_tools
onnxruntime=$(scripts/fetch-onnxruntime.sh)
export PATH=$PATH:$tools/bin
compiler=$tools/bin/$machine-conda-linux-gnu-gcc
CC="$(command -v ccache || true) $compiler" PKG_CONFIG_LIBDIR=$tools/lib/pkgconfig \
    CFLAGS="-Werror=implicit-function-declaration -isystem $tools/include -isystem $tools/debian" \
    LDFLAGS="-s -L$tools/lib -L$tools/debian -Wl,-rpath-link,$tools/lib" \
    "$tools/bin/python" -m pip wheel -q --no-deps --wheel-dir "$scratch/bare" \
    --config-settings=setup-args=-Donnxruntime="$onnxruntime" .
AUDITWHEEL_LD_LIBRARY_PATH=$tools/lib "$tools/bin/python" -m auditwheel repair --plat "manylinux_2_28_$machine" \
    --wheel-dir "$scratch/repaired" "$scratch"/bare/*.whl 2>"$scratch/log" || {
    cat "$scratch/log" >&2
    exit 1
}
"$tools/bin/python" -m wheel unpack --dest "$scratch/unpacked" "$scratch"/repaired/*.whl >/dev/null
add_licences "$scratch"/unpacked/*
mkdir -p "$output"
"$tools/bin/python" -m wheel pack --dest-dir "$output" "$scratch"/unpacked/*
