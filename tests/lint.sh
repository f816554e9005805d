#!/usr/bin/env bash
# Lints every C, Python and shell file. The arguments are the compiler's flags; `make lint` supplies them.
set -euo pipefail
cd "$(dirname "$0")/.."
files() { git ls-files --cached --others --exclude-standard -- "$@"; }

status=0
files '*.c' '*.h' | xargs clang-format --dry-run --Werror || status=1
files '*.sh' .ci/run | xargs shellcheck || status=1
ruff check --no-cache --quiet . || status=1
ruff format --no-cache --quiet --diff . || status=1
files '*.c' | xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- -fno-caret-diagnostics "$@" || status=1
exit "$status"
