#!/usr/bin/env bash
# Lints every C, Python, shell, JavaScript and CSS file. The arguments are the compiler's flags; `make lint` supplies them.
# With LINT='common/exec dms', only the C files under those paths go through clang-tidy, which is the slow part.
set -euo pipefail
cd "$(dirname "$0")/.."
files() { git ls-files --cached --others --exclude-standard -- "$@"; }
read -ra paths <<<"${LINT:-.}"

status=0
files '*.c' '*.h' | xargs clang-format --dry-run --Werror || status=1
files '*.sh' .ci/run | xargs shellcheck || status=1
biome ci --colors=off --error-on-warnings || status=1
ruff check --no-cache --quiet . || status=1
ruff format --no-cache --quiet --diff . || status=1
files '*.py' | MYPYPATH=tests xargs mypy --cache-dir build/mypy --no-error-summary --strict --allow-any-generics --allow-untyped-decorators \
    --allow-untyped-calls \
    --explicit-package-bases --ignore-missing-imports --follow-imports=silent || status=1
files "${paths[@]}" | grep '\.c$' |
    xargs -P "$(nproc)" -I '{}' clang-tidy --quiet '{}' -- -fno-caret-diagnostics "$@" || status=1
exit "$status"
