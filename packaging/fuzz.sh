#!/usr/bin/env bash
# Fuzzes our own parsers with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: packaging/fuzz.sh [SECONDS]. Findings are left in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/setup.sh
source packaging/setup.sh

install_apt build fuzz
mkdir -p build/fuzz/corpus
clang++-22 -std=c++20 -O1 -g -I. -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -DQUANTSCOPE_SINGLE_THREADED tests/fuzz/fuzz_parsers.cpp engine/base/*.cpp engine/tensor/*.cpp \
    engine/quant/scheme.cpp engine/data/{array_file,npy_header,label_table}.cpp \
    engine/plan/{recipe,recipe_file,layer_patterns}.cpp -lzip -o build/fuzz/fuzz_parsers
build/fuzz/fuzz_parsers -max_total_time="${1:-120}" -max_len=2048 -artifact_prefix=build/fuzz/ \
    build/fuzz/corpus tests/fuzz/seeds
