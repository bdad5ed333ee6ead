#!/bin/sh
# Usage: install-actionlint.sh PREFIX
# Puts actionlint, which Debian 12 does not package, in PREFIX/bin unless there is one on PATH:
# conda-forge's build where micromamba is installed, else one built from its source.
set -eu

# Old enough for Debian 12's Go 1.19 to build.
version=1.7.1

mkdir -p "$1/bin"
prefix=$(cd "$1" && pwd)
if command -v actionlint >/dev/null || [ -x "$prefix/bin/actionlint" ]; then exit 0; fi

echo "Installing actionlint $version"
if command -v micromamba >/dev/null; then
  micromamba create --quiet --yes --prefix "$prefix/conda" --override-channels \
    --channel conda-forge "actionlint=$version"
  ln -sf ../conda/bin/actionlint "$prefix/bin/actionlint"
else
  command -v go >/dev/null || "$(dirname "$0")/install-packages.sh" golang-go ca-certificates
  GOBIN=$prefix/bin go install "github.com/rhysd/actionlint/cmd/actionlint@v$version"
fi
