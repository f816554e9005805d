#!/usr/bin/env bash
# Installs the object stores that test_stores.py starts: SeaweedFS for S3, and Azurite for Azure Blob. Debian has neither.
set -euo pipefail
home=${XDG_CACHE_HOME:-$HOME/.cache}/sixty/stores
[[ -x $home/s3/bin/weed ]] || micromamba create -y -q -p "$home/s3" -c conda-forge seaweedfs=4.18
[[ -x $home/azure/node_modules/.bin/azurite-blob ]] ||
    npm install --silent --no-audit --no-fund --ignore-scripts --prefix "$home/azure" azurite@3.35.0
