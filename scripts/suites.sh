# shellcheck shell=bash
# The test suites of ./dev test. It is sourced after setup.sh.

results=$PWD/build/results

# suite NAME COMMAND...: a command that writes no results of its own counts as one test.
suite() {
    local name=$1 started=$SECONDS outcome=passed
    shift
    echo "== $name"
    "$@" || outcome=failed
    echo "$outcome" >"$results/$name.outcome"
    echo "== $name $outcome in $((SECONDS - started)) s"
}

# unit_tests NAME DIRECTORY
unit_tests() {
    local status=0
    meson test -C "$2" --no-rebuild --quiet --print-errorlogs | tail -n 60 || status=1
    cp "$2/meson-logs/testlog.junit.xml" "$results/$1.xml"
    return $status
}

# system_tests NAME DIRECTORY [PYTEST ARGUMENT]...
system_tests() {
    AXDSP_BUILD_DIR=$PWD/$2 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
        pytest -q -n auto --maxprocesses 4 --dist worksteal --junitxml "$results/$1.xml" "${@:3}"
}

quick_suites() {
    need_packages build test
    need_python
    build_in build -Dtests=enabled
    suite unit unit_tests unit build
    suite system system_tests system build -m 'not slow'
}

# sanitized NAME SANITIZERS [PYTEST ARGUMENT]...
sanitized() {
    build_in "build-$1" -Db_sanitize="$2" -Doptimization=1 -Dc_args='-g1 -fno-sanitize-recover=all' -Dtests=enabled &&
        system_tests "$1" "build-$1" -m 'not slow' "${@:3}"
}

fuzz_briefly() {
    build_fuzzers && scripts/fuzz.sh build-fuzz -runs=20000
}

# The unit tests, cross-compiled and run under qemu. Debian's libraries are unpacked, not installed.
arm64_tests() {
    local root=$PWD/build-arm64-root libraries release
    libraries=$(listed scripts/packages-build.txt | grep -- '-dev$' | paste -sd,),libcmocka-dev
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    if [[ ! -f $root/cross.ini ]]; then
        rm -rf "$root"
        mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$libraries" "$release" "$root" \
            "$(scripts/apt-sources.sh)" || return
        sed "s|@ROOT@|$root|" scripts/arm64.ini >"$root/cross.ini"
    fi
    [[ -d build-arm64 ]] || configure_in build-arm64 --cross-file "$root/cross.ini" -Dtests=enabled || return
    compile_in build-arm64 unit-tests && unit_tests arm64 build-arm64
}

slow_suites() {
    suite slow system_tests slow build -m slow
    suite asan sanitized asan address,undefined
    suite asan-unit unit_tests asan-unit build-asan
    suite tsan sanitized tsan thread tests/system/{server,transport,grpc,admin}
    suite fuzz fuzz_briefly
    suite arm64 arm64_tests
}

# run_suites GROUP...: ends with the line "N passed, N failed", and fails if any did.
run_suites() {
    if [[ $* == *slow_suites* ]]; then
        need_packages build test full
        need_conda
    fi
    rm -rf "$results"
    mkdir -p "$results"
    for group in "$@"; do
        "$group"
    done
    python scripts/count_results.py "$results"
}
