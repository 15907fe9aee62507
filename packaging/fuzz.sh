#!/usr/bin/env bash
# Fuzzes our own parsers with libFuzzer, AddressSanitizer and UndefinedBehaviorSanitizer.
# Usage: packaging/fuzz.sh [SECONDS]. Findings are left in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=packaging/setup.sh
source packaging/setup.sh

install_apt build fuzz
mkdir -p build/fuzz/corpus
read -ra qt < <(pkg-config --cflags --libs Qt6Core)
# A target's profile points to its passes, which no parser calls, so those are left unresolved.
clang++-22 -std=c++20 -O1 -g -I. -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all \
    -fPIC -no-pie -Wl,--unresolved-symbols=ignore-all -DQUANTSCOPE_SINGLE_THREADED \
    tests/fuzz/fuzz_parsers.cpp engine/{base,tensor}/*.cpp \
    engine/quant/{convention,format,scheme,scheme_parser}.cpp engine/model/{operators,safetensors_header}.cpp \
    engine/data/{array_file,folder_listing,label_json,label_table,npy_header}.cpp \
    engine/data/text/{class_column,delimited_text,unicode}.cpp \
    engine/plan/{capabilities,destination,layer_patterns,recipe,recipe_file,recovery_steps}.cpp \
    engine/targets/{profiles,onnx/offers,*/profile}.cpp "${qt[@]}" -lzip -o build/fuzz/fuzz_parsers
build/fuzz/fuzz_parsers -max_total_time="${1:-120}" -max_len=2048 -artifact_prefix=build/fuzz/ \
    build/fuzz/corpus tests/fuzz/seeds
