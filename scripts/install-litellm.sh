#!/bin/sh
# Usage: install-litellm.sh BUILD
# Makes BUILD/litellm, about 600 MB, with the Python of BUILD/python/clients.
set -eu

list=$(dirname "$0")/../tests/litellm/requirements.txt
prefix=$1/litellm
! cmp -s "$list" "$prefix/.installed.txt" || exit 0

echo "Installing LiteLLM"
"$1/python/clients/bin/python" -m venv --clear "$prefix"
"$prefix/bin/pip" install --quiet --no-deps --no-compile --requirement "$list"
cp "$list" "$prefix/.installed.txt"
