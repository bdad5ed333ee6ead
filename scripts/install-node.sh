#!/bin/sh
# Usage: install-node.sh PREFIX
# The SDKs that the tests drive need Node 20, and Debian 12 has 18. Where the Node on PATH is older,
# this puts conda-forge's in PREFIX/node/bin.
set -eu

major=20

if [ "$(node --print 'parseInt(process.versions.node)')" -ge "$major" ]; then exit 0; fi

mkdir -p "$1/node/bin"
prefix=$(cd "$1" && pwd)
PATH=$PATH:$prefix/bin
"$(dirname "$0")/install-micromamba.sh" "$prefix"
echo "Installing Node $major in $prefix/node"
micromamba create --quiet --yes --prefix "$prefix/node/conda" --override-channels \
  --channel conda-forge "nodejs=$major"
# Only these, so that the environment's openssl does not hide the system's.
for program in npm npx node; do ln -sf "../conda/bin/$program" "$prefix/node/bin/$program"; done
