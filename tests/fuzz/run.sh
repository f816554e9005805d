#!/usr/bin/env bash
# Usage: run.sh FUZZER SECONDS. What it learns is kept beside the fuzzer, and so is an input that makes it fail.
set -euo pipefail
fuzzer=$1
sources=$(dirname "$0")/$(basename "$fuzzer")
mkdir -p "$fuzzer.corpus"
options=(-seed="${FUZZ_SEED:-1}" -max_total_time="$2" -timeout=20 -artifact_prefix="$fuzzer." "$fuzzer.corpus")
[[ -f $sources.dict ]] && options+=(-dict="$sources.dict")
[[ -d $sources.seeds ]] && options+=("$sources.seeds")

if "$fuzzer" "${options[@]}" >"$fuzzer.log" 2>&1; then
    echo "$(basename "$fuzzer"): $(tail -n 1 "$fuzzer.log")"
else
    tail -n 60 "$fuzzer.log"
    exit 1
fi
