#!/usr/bin/env bash
# Builds the kernels alone and tries them on the GPU: the conformance suite, the benchmark, the CPU
# beside the GPU, and compute-sanitizer. Every part runs even if another fails, and all of it ends
# within 8 minutes. Needs only CMake, a C++20 compiler and nvcc. Exits with 77 where there is no GPU.
set -uo pipefail
cd "$(dirname "$0")/.." || exit 1

readonly total_seconds=465 folder=build/gpu
readonly bin=$folder/bin log=$folder/part.log
PATH=$PATH:${CUDA_HOME:-/usr/local/cuda}/bin
summary=()
failures=0

# attempt NAME SECONDS COMMAND...: runs it for no longer than that, or than the time that is left.
attempt() {
    local name=$1 seconds=$2 left=$((total_seconds - SECONDS))
    shift 2
    echo "==> $name"
    : >"$log"
    ((left > 0)) || return 124
    timeout --kill-after=5 "$((seconds < left ? seconds : left))" "$@" 2>&1 | tee "$log"
}

# record NAME STATUS
record() {
    case $2 in
    0) summary+=("passed   $1") ;;
    124 | 137) summary+=("FAILED   $1: out of time") ;;
    *) summary+=("FAILED   $1: exit status $2") ;;
    esac
    failures=$((failures + ($2 != 0)))
    return "$2"
}

part() {
    attempt "$@"
    record "$1" $?
}

finish() {
    printf '\n==> After %s s\n' "$SECONDS"
    printf '%s\n' "${summary[@]}"
    exit $((failures > 0 ? 1 : $1))
}

# Code for the GPU at hand alone builds several times as fast as code for all of them.
architecture() {
    local own
    own=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | sort -u | tr -d .)
    if [[ $own =~ ^[0-9]+$ && $("${CUDACXX:-nvcc}" --list-gpu-code) =~ sm_$own([^0-9]|$) ]]; then
        echo "$own-real"
    else
        echo 75-virtual
    fi
}

sanitize() {
    local name="compute-sanitizer's $1" status
    attempt "$name" 45 compute-sanitizer --tool "$1" --error-exitcode 1 --print-limit 20 \
        "$bin/gpu_conformance" 15
    status=$?
    if ((status != 0)) && grep -qiE \
        '^=+ .*(not supported|failed to initialize|first instrumented API call|unable to find injection)' "$log"; then
        summary+=("skipped  $name: it does not work on this machine")
    else
        record "$name" "$status"
    fi
}

if ! command -v "${CUDACXX:-nvcc}" >/dev/null; then
    echo "nvcc was not found. Put it on the PATH, or set CUDA_HOME, and run this again."
    nvidia-smi -L 2>/dev/null && exit 1
    exit 77
fi

mkdir -p "$folder"
part configuration 60 cmake -S . -B "$folder" -DQUANTSCOPE_KERNELS_ONLY=ON \
    -DCMAKE_BUILD_TYPE=Release "-DCMAKE_CUDA_ARCHITECTURES=$(architecture)" --log-level=WARNING ||
    finish 1
# No program of an earlier run may stand in for one that fails to build.
rm -f "$bin"/gpu_*
build=(cmake --build "$folder" --parallel "$(nproc)" --target)
part "build of the kernels" 300 "${build[@]}" gpu_conformance

attempt conformance 150 "$bin/gpu_conformance"
status=$?
if ((status == 77)) && nvidia-smi -L 2>/dev/null | grep '^GPU '; then
    summary+=("FAILED   there is a GPU, but the kernels cannot use it: $(sed 's/^Skipped: //' "$log")")
    failures=$((failures + 1))
    finish 1
elif ((status == 77)); then
    summary+=("skipped  everything that needs a GPU")
    finish 77
fi
record conformance "$status"

report=()
command -v python3 >/dev/null && report=(python3 tests/gpu/report.py)
part "build of the benchmark" 60 "${build[@]}" gpu_benchmark &&
    part benchmark 90 "${report[@]}" "$bin/gpu_benchmark"
part "build of the CPU's side" 120 "${build[@]}" gpu_thresholds &&
    part "the CPU beside the GPU" 60 "$bin/gpu_thresholds"

if command -v compute-sanitizer >/dev/null; then
    for tool in memcheck racecheck synccheck; do
        sanitize "$tool"
    done
else
    summary+=("skipped  compute-sanitizer: it is not installed")
fi
finish 0
