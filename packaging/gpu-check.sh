#!/usr/bin/env bash
# Builds the kernels alone, runs the conformance suite on the GPU, and then the benchmark.
# Needs only CMake, a C++20 compiler and nvcc. Exits with 77 where there is no GPU.
set -euo pipefail
cd "$(dirname "$0")/.."

cmake -S . -B build/gpu -DQUANTSCOPE_KERNELS_ONLY=ON -DCMAKE_BUILD_TYPE=Release --log-level=WARNING
cmake --build build/gpu --parallel "$(nproc)"
build/gpu/bin/gpu_conformance
if command -v python3 >/dev/null; then
    python3 tests/gpu/report.py build/gpu/bin/gpu_benchmark
else
    build/gpu/bin/gpu_benchmark
fi
