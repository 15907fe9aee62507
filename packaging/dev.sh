#!/usr/bin/env bash
# Sets up, builds, runs and tests QuantScope. Everything but apt's packages goes under build/.
set -euo pipefail

caller_folder=$PWD
cd "$(dirname "$(readlink -f "$0")")/.."
# shellcheck source=packaging/setup.sh
source packaging/setup.sh

bin=$PWD/build/release/bin

usage() {
    cat <<'END'
Usage: packaging/dev.sh COMMAND

  run [ARGUMENT...]  Open the window. Given no model, it runs Auto on the sample.
                     With no display, compare, plot and export the sample instead.
  build              Build quantscope and quantscope-cli into build/release/bin.
  test               Build everything and run all tests.
  install --prefix DIR
                     Build, and install into DIR.
  package            Build a .deb and a .tar.gz into build/packages.
  wheel              Build a wheel for pip into build/packages.
  test-package       Build the packages and the wheel, and test them.
  ci                 All that test, lint and test-package do.
  check              All that lint and test-package do, overlapped.
  lint               Check the format and run the linters.
  screenshots [DIR]  Redraw the pictures in docs/images; or, into DIR, every page in both themes.
  sanitize [REGEX]   Run the C++ tests that match under AddressSanitizer and UBSan.
  bench [PART...]    Time the kernels, the pipeline and the window against their peers,
                     and then run the arena.
  bench arena [CASE...] [-- FLAG...]
                     Set our exports of real models beside those of ONNX Runtime and NNCF.
  bench float16|qnn [CASE...]
                     The same for float16, or for Qualcomm's NPU in its simulator.
  bench generation [whisper|t5]
                     The same for models with an encoder and a decoder.
  bench gguf         The same for GGUF files, beside llama.cpp's presets.

Each command first installs whatever it needs and is missing.
END
}

# build APT_SECTIONS TARGET...
build() {
    install_libraries
    local sections all_gpus=OFF
    [[ $2 == installable ]] && all_gpus=ON
    read -ra sections <<<"$1"
    shift
    install_apt "${sections[@]}"
    say "Building"
    cmake --preset release --log-level=WARNING \
        "-DCMAKE_COMPILE_WARNING_AS_ERROR=${QUANTSCOPE_WERROR:-OFF}" "-DQUANTSCOPE_ALL_GPUS=$all_gpus" >&2
    cmake --build --preset release --parallel "$(nproc)" --target "$@" >&2
}

build_programs() {
    build build quantscope quantscope-cli
}

run_headless() {
    local sample=build/release/share/quantscope/sample results=build/sample
    mkdir -p "$results"
    say "There is no display, so here is the same job on the command line."
    "$bin/quantscope-cli" inspect "$sample/model.onnx" --data "$sample/calibration.npz" \
        --weights int8:tensor --activations uint8:p99.9 --weights int8:channel --activations uint8 \
        --plot "$results/plots.png"
    echo
    "$bin/quantscope-cli" quantize "$sample/model.onnx" --auto -o "$results/model.quantized.onnx" \
        --data "$sample/calibration.npz" --eval-data "$sample/test.npz"
}

run() {
    build_programs
    if (($# > 0)); then
        cd "$caller_folder"
        exec "$bin/quantscope" "$@"
    elif [[ -n ${DISPLAY:-}${WAYLAND_DISPLAY:-} ]]; then
        exec "$bin/quantscope" --sample --auto
    fi
    run_headless
}

run_suites() {
    unpack_wheels build/newest-runtime packaging/newest-runtime.txt
    unpack_wheels build/test-models packaging/test-models.txt
    install_conda build/llama packaging/llama-packages.txt
    ctest --preset release --parallel "$(nproc)"
    build/venv/bin/pytest -q --numprocesses "$(nproc)"
}

run_tests() {
    build 'build test' all
    install_python
    run_suites
}

install_into() {
    local prefix='' as_owner=()
    [[ $# == 2 && $1 == --prefix ]] && prefix=$2
    [[ $# == 1 && $1 == --prefix=* ]] && prefix=${1#*=}
    [[ -n $prefix ]] || die "Say where to install: packaging/dev.sh install --prefix DIR"
    prefix=$(cd "$caller_folder" && realpath --canonicalize-missing -- "${prefix/#\~\//$HOME/}")

    local nearest=$prefix
    while [[ ! -e $nearest ]]; do nearest=$(dirname "$nearest"); done
    [[ -d $nearest ]] || die "Cannot install into $prefix: $nearest is not a folder."
    if [[ ! -w $nearest ]]; then
        command -v sudo >/dev/null || die "Cannot install into $prefix: you may not write there."
        as_owner=(sudo)
    fi

    build 'build install' installable
    "${as_owner[@]}" cmake --install build/release --prefix "$prefix" --strip >/dev/null
    # A desktop learns of the file types from these caches. For the .deb, dpkg refreshes them.
    if command -v update-mime-database >/dev/null; then
        "${as_owner[@]}" env XDG_DATA_DIRS="$prefix/share" update-mime-database "$prefix/share/mime"
    fi
    if command -v update-desktop-database >/dev/null; then
        "${as_owner[@]}" update-desktop-database "$prefix/share/applications"
    fi
    say "Installed. Try: $(printf %q "$prefix/bin/quantscope") --sample"
}

pack() {
    say "Packing"
    rm -f build/packages/*.{deb,tar.gz}
    cpack --config build/release/CPackConfig.cmake -B "$PWD/build/packages" >/dev/null
    rm -rf build/packages/_CPack_Packages
    ls build/packages/*.{deb,tar.gz}
}

package() {
    build 'build install package' installable
    pack
}

# pip calls packaging/wheel/hook.py, as it does for `pip install`.
wheel() {
    build 'build install package' installable
    say "Making the wheel"
    rm -f build/packages/*.whl
    python3 -m venv build/pip
    build/pip/bin/pip wheel --quiet --disable-pip-version-check --wheel-dir build/packages .
    ls build/packages/*.whl
}

test_package() {
    package
    wheel
    install_apt test test-package
    install_python
    build/venv/bin/pytest -q tests/packaging
}

check() {
    local job
    build 'build test bench lint install package test-package' installable all
    install_python
    # The linters have their say even if a package fails.
    packaging/lint.sh &>build/lint.log &
    job=$!
    trap 'wait; cat build/lint.log' EXIT
    test_package
    wait "$job"
}

lint() {
    build 'build test bench lint' all # The tests include files that moc generates.
    install_python
    packaging/lint.sh
}

screenshots() {
    build 'build test' take_screenshots
    if (($# == 0)); then
        "$bin/take_screenshots" docs/images light compare graph overview sweep accuracy auto
        return
    fi
    cd "$caller_folder"
    for scale in 1 2; do
        for theme in light dark; do
            QT_SCALE_FACTOR=$scale "$bin/take_screenshots" "$1/$theme-$scale" "$theme"
        done
    done
}

sanitize() {
    install_libraries
    install_apt build test
    cmake --preset sanitize --log-level=WARNING
    local programs
    mapfile -t programs < <(find tests -name 'tst_*.cpp' -exec basename {} .cpp ';' | grep -E "${1:-.}")
    cmake --build --preset sanitize --parallel "$(nproc)" --target "${programs[@]}"
    ctest --preset sanitize --parallel "$(nproc)" --tests-regex "${1:-.}"
}

prepare_arena() {
    build_programs
    install_conda build/torch packaging/bench-packages.txt
    build/torch/bin/pip install --quiet --disable-pip-version-check --root-user-action ignore \
        -r packaging/arena-packages.txt "$@"
}

arena() {
    prepare_arena
    build/torch/bin/python tests/benchmarks/arena/compete.py "$bin/quantscope-cli" build/arena "$@"
    (($# > 0)) || build/torch/bin/python tests/benchmarks/arena/predictions.py "$bin/quantscope-cli" build/arena
}

prepare_optimum() {
    prepare_arena
    install_apt test
    is_current build/optimum packaging/optimum-packages.txt && return
    build/torch/bin/python -m venv --clear --system-site-packages build/optimum
    build/optimum/bin/pip install --quiet --disable-pip-version-check -r packaging/optimum-packages.txt
    mark_current build/optimum packaging/optimum-packages.txt
}

bench() {
    if [[ ${1:-} == arena ]]; then
        arena "${@:2}"
        return
    elif [[ ${1:-} == gguf ]]; then
        prepare_arena
        install_conda build/llama packaging/llama-packages.txt
        PATH=$PWD/build/llama/bin:$PATH build/torch/bin/python tests/benchmarks/arena/presets.py \
            "$bin/quantscope-cli" build/arena/gguf
        return
    elif [[ ${1:-} == generation ]]; then
        prepare_optimum
        build/optimum/bin/python tests/benchmarks/arena/generation.py "$bin/quantscope-cli" build/arena "${@:2}"
        return
    elif [[ ${1:-} == float16 || ${1:-} == qnn ]]; then
        prepare_arena -r packaging/plugin-packages.txt
        build/torch/bin/python tests/benchmarks/arena/accelerators.py "$bin/quantscope-cli" build/arena "$@"
        return
    fi
    build 'build test bench' quantscope-cli bench_kernels bench_window bench_stalls bench_prediction \
        bench_time_left
    install_python
    install_conda build/torch packaging/bench-packages.txt
    build/venv/bin/python tests/benchmarks/run.py build/release build/torch/bin/python "$@"
    (($# > 0)) || arena
    if "$bin/quantscope-cli" devices --device cuda >/dev/null; then
        packaging/gpu-check.sh
    else
        say "So the GPU is not measured."
    fi
}

case ${1:-} in
run) run "${@:2}" ;;
build) build_programs ;;
test) run_tests ;;
install) install_into "${@:2}" ;;
package) package ;;
wheel) wheel ;;
test-package) test_package ;;
ci)
    run_tests
    check
    ;;
check) check ;;
lint) lint ;;
screenshots) screenshots "${@:2}" ;;
sanitize) sanitize "${@:2}" ;;
bench) bench "${@:2}" ;;
-h | --help) usage ;;
*)
    usage >&2
    exit 2
    ;;
esac
