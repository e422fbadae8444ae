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

# system_tests NAME DIRECTORY [PYTEST ARGUMENT]...: with a worker to spare, since tests often wait.
system_tests() {
    local workers=$(($(OMP_NUM_THREADS="" nproc) + 1))
    AXDSP_BUILD_DIR=$PWD/$2 OMP_NUM_THREADS=1 OPENBLAS_NUM_THREADS=1 \
        pytest -q -n "$workers" --maxprocesses 4 --dist worksteal --junitxml "$results/$1.xml" "${@:3}"
}

quick_suites() {
    suite unit unit_tests unit build
    suite system system_tests system build -m 'not slow'
}

# build_sanitized NAME SANITIZERS
build_sanitized() {
    build_in "build-$1" -Db_sanitize="$2" -Doptimization=1 -Dc_args='-g1 -fno-sanitize-recover=all' -Dtests=enabled
}

# preloaded NAME [PYTEST ARGUMENT]...: tests in a Python that can load the sanitized native module.
# Python does not free all at its exit, so leaks are not looked for.
preloaded() {
    local -x LD_PRELOAD ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 PYTHONMALLOC=malloc
    LD_PRELOAD="$(cc -print-file-name=libasan.so) libstdc++.so.6"
    system_tests "$1" build-asan -m 'not slow' "${@:2}"
}

fuzz_briefly() {
    build_fuzzers && scripts/fuzz.sh build-fuzz -runs=20000
}

# The unit tests, cross-compiled and run under qemu. Debian's libraries are unpacked, not installed.
arm64_tests() {
    local root=$PWD/build-arm64-root libraries release
    libraries=$(listed scripts/packages-build.txt | grep -- '-dev$' | paste -sd,),libcmocka-dev
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    if [[ $(cat "$root/libraries" 2>/dev/null) != "$libraries" ]]; then
        rm -rf "$root"
        mmdebstrap --quiet --variant=extract --architectures=arm64 --include="$libraries" "$release" "$root" \
            "$(scripts/apt-sources.sh)" || return
        sed "s|@ROOT@|$root|" scripts/arm64.ini >"$root/cross.ini"
        echo "$libraries" >"$root/libraries"
    fi
    [[ -d build-arm64 ]] || configure_in build-arm64 --cross-file "$root/cross.ini" -Dtests=enabled || return
    compile_in build-arm64 unit-tests && unit_tests arm64 build-arm64
}

# All that only needs a processor. It runs beside the tests, in the time that they leave.
background_suites() {
    renice -n 19 -p "$BASHPID" >/dev/null
    suite asan-build build_sanitized asan address,undefined
    suite tsan-build build_sanitized tsan thread
    touch "$results/sanitizers-built"
    suite fuzz fuzz_briefly
    suite arm64 arm64_tests
    if ((EUID == 0)); then
        suite debian-13 scripts/demo-in-clean-root.sh trixie
    else
        echo "Without root, the build in a clean Debian 13 is not tried."
    fi
}

full_suites() {
    background_suites >"$results/background.log" 2>&1 &
    local background=$!
    quick_suites
    suite slow system_tests slow build -m slow
    while [[ ! -e $results/sanitizers-built ]] && kill -0 "$background" 2>/dev/null; do sleep 1; done
    suite asan system_tests asan build-asan -m 'not slow' --ignore=tests/system/{embedded,structure}
    suite asan-unit unit_tests asan-unit build-asan
    suite asan-embedded preloaded asan-embedded tests/system/embedded
    suite asan-embedded-faults preloaded asan-embedded-faults tests/system/faults --embedded
    suite tsan system_tests tsan build-tsan -m 'not slow' tests/system/{server,transport,grpc,admin,watching}
    wait "$background" || echo failed >"$results/background.outcome"
    cat "$results/background.log"
}

# run_suites GROUP: ends with the line "N passed, N failed", and fails if any did.
run_suites() {
    if [[ $1 == full_suites ]]; then
        need_packages build test full
        need_conda
    else
        need_packages build test
    fi
    need_python
    [[ $1 != full_suites ]] || need_onnxruntime
    build_in build -Dtests=enabled
    rm -rf "$results"
    mkdir -p "$results"
    "$1"
    python scripts/count_results.py "$results"
}
