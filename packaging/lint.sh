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
files py | grep -zEv '^tests/(interop/|packaging/test_python)' | xargs -0 build/venv/bin/mypy --no-error-summary

echo "==> clang-tidy"
files 'cpp|cu' | xargs -0 build/venv/bin/python packaging/tidy.py build/release
