#!/bin/sh
# Usage: install-micromamba.sh PREFIX
# Puts micromamba, which Debian 12 does not package, in PREFIX/bin unless there is one on PATH.
# MICROMAMBA_URL names a mirror of the program, whose checksum is at that URL with .sha256 added.
set -eu

release=2.9.0-0

if command -v micromamba >/dev/null || [ -x "$1/bin/micromamba" ]; then exit 0; fi

fail() {
  echo "$* Install micromamba yourself, or set MICROMAMBA_URL to a mirror." >&2
  exit 1
}

platform=linux-$(uname -m | sed 's/^x86_64$/64/')
url=${MICROMAMBA_URL:-https://github.com/mamba-org/micromamba-releases/releases/download/$release/micromamba-$platform}
fetch() { curl --fail --silent --show-error --location --connect-timeout 20 --retry 2 "$@"; }

echo "Installing micromamba $release"
mkdir -p "$1/bin"
partial=$1/bin/micromamba.partial
trap 'rm -f "$partial"' EXIT
fetch --output "$partial" "$url" || fail "Could not download $url."
published=$(fetch "$url.sha256") || fail "Could not download $url.sha256."
actual=$(sha256sum <"$partial")
[ "${actual%% *}" = "${published%% *}" ] || fail "$url does not match its checksum."
chmod +x "$partial"
mv "$partial" "$1/bin/micromamba"
