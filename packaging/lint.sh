#!/usr/bin/env bash
# Checks the format and runs the linters. `packaging/dev.sh lint` installs them and builds first.
set -euo pipefail
cd "$(dirname "$0")/.."

files() { find app engine packaging resources tests ui viewers -type f -regextype egrep -regex ".*\.($1)" -print0; }

echo "==> Format"
files 'h|cpp|cu' | xargs -0 clang-format-22 --dry-run --Werror
build/venv/bin/ruff format --check --quiet .

echo "==> Scripts"
files sh | xargs -0 shellcheck --external-sources .ci/run
build/venv/bin/ruff check --quiet .
files py | grep -zv '^tests/interop/' | xargs -0 build/venv/bin/mypy --no-error-summary

echo "==> clang-tidy"
# The kernels are checked as the tests compile them, for the emulated device, and not as nvcc does.
mkdir -p build/lint
build/venv/bin/python - <<'END' >build/lint/compile_commands.json
import json
with open("build/release/compile_commands.json") as commands:
    print(json.dumps([each for each in json.load(commands) if "nvcc" not in each["command"]]))
END
files 'cpp|cu' | xargs -0 -n 1 -P "$(nproc)" clang-tidy-22 -p build/lint --quiet \
    --extra-arg=-Wno-unknown-warning-option --extra-arg=-fno-caret-diagnostics
