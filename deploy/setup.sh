#!/usr/bin/env bash
# Usage: setup.sh JOB... Installs the Debian packages that packages.txt lists for these jobs, if any are missing.
set -euo pipefail

missing=()
while read -r job packages; do
    [[ " $* " == *" $job "* ]] || continue
    for package in $packages; do
        if ! command -v dpkg-query >/dev/null; then
            echo "This is not Debian, so install what deploy/packages.txt lists yourself. Going on." >&2
            exit 0
        fi
        [[ $(dpkg-query -W -f '${db:Status-Status} ' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
done <"$(dirname "$0")/packages.txt"
((${#missing[@]})) || exit 0

as_root=(env DEBIAN_FRONTEND=noninteractive)
if ((EUID != 0)); then
    if ! command -v sudo >/dev/null; then
        echo "Packages are missing. As root, run: apt-get install --no-install-recommends ${missing[*]}" >&2
        exit 1
    fi
    as_root=(sudo "${as_root[@]}")
fi
echo "Installing ${missing[*]}"
"${as_root[@]}" apt-get -qq update
"${as_root[@]}" apt-get -qq install --yes --no-install-recommends "${missing[@]}" >/dev/null
