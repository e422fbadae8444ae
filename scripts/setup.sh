# shellcheck shell=bash
# Installs what ./dev needs, and builds. It is sourced in the repository's root.

export PATH=$PWD/.venv/bin:$PWD/.tools/bin:$PATH

listed() {
    grep -hvE '^\s*(#|$)' "$@"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# need_packages LIST...: the Debian packages in scripts/packages-LIST.txt.
need_packages() {
    local list package missing=()
    if ! command -v dpkg-query >/dev/null; then
        echo "This is not Debian or Ubuntu: install the equivalents of scripts/packages-*.txt yourself." >&2
        return
    fi
    for list in "$@"; do
        for package in $(listed "scripts/packages-$list.txt"); do
            [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
        done
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends "${missing[@]}" >/dev/null
}

# A virtual environment with the reference and the test tools.
need_python() {
    cmp -s tests/requirements.txt .venv/requirements.txt && return
    echo "Installing tests/requirements.txt into .venv" >&2
    [[ -x .venv/bin/pip ]] || python3 -m venv .venv
    .venv/bin/pip install -q --disable-pip-version-check -r tests/requirements.txt
    cp tests/requirements.txt .venv/requirements.txt
    hash -r
}

# Programs that Debian lacks, from conda-forge. Tests that need one skip without it.
need_conda() {
    cmp -s scripts/packages-conda.txt .tools/packages.txt && return
    if ! command -v micromamba >/dev/null; then
        echo "Without micromamba, install the programs in scripts/packages-conda.txt yourself." >&2
        return
    fi
    local packages
    mapfile -t packages < <(listed scripts/packages-conda.txt)
    echo "Installing ${packages[*]} into .tools" >&2
    micromamba create -q -y -p "$PWD/.tools" -c conda-forge "${packages[@]}"
    cp scripts/packages-conda.txt .tools/packages.txt
    hash -r
}

# Adds the onnx plug-in to ./build. Its tests skip without it.
need_onnxruntime() {
    local prefix
    prefix=$(scripts/fetch-onnxruntime.sh) || return 0
    configure_in build -Dtests=enabled -Donnxruntime="$prefix"
}

need_lint_tools() {
    need_packages build test full bench
    need_python
    need_conda
    need_onnxruntime
    build_in build -Dtests=enabled -Dbench=true
}

# configure_in DIRECTORY [MESON OPTION]...
configure_in() {
    local directory=$1
    shift
    [[ -z ${CI:-} ]] || set -- "$@" -Dwerror=true
    if [[ -f $directory/build.ninja ]]; then
        (($# == 0)) || meson configure "$directory" "$@" >/dev/null
    else
        meson setup "$directory" "$@" >/dev/null || {
            tail -n 20 "$directory/meson-logs/meson-log.txt" >&2
            return 1
        }
    fi
}

# compile_in DIRECTORY [TARGET]...: shows progress on a terminal, and elsewhere only what went wrong.
compile_in() {
    local quiet=()
    [[ -t 2 ]] || quiet=(--quiet)
    [[ $(ninja --help 2>&1) == *--quiet* ]] || quiet=()
    ninja "${quiet[@]}" -C "$@" >&2
}

build_in() {
    configure_in "$@" && compile_in "$1"
}

build_fuzzers() {
    CC=clang configure_in build-fuzz -Dfuzz=true -Db_sanitize=address,undefined -Db_lundef=false -Doptimization=1 &&
        compile_in build-fuzz fuzzers
}
