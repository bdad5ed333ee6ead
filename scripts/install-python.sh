#!/bin/sh
# Usage: install-python.sh BUILD LIST...
# Makes the environment BUILD/python/NAME from conda-forge for each list NAME.txt that has changed
# since it last did. Where micromamba is missing, it goes into BUILD/tools. A line `# pip: NAME==V` is
# for a package that conda-forge lacks; the list must have its dependencies.
set -eu

mkdir -p "$1/python"
build=$(cd "$1" && pwd)
shift
PATH=$PATH:$build/tools/bin

for list; do
  prefix=$build/python/$(basename "$list" .txt)
  [ -f "$list" ] || { echo "There is no list $list." >&2; exit 1; }
  cmp -s "$list" "$prefix/.installed.txt" && continue
  "$(dirname "$0")/install-micromamba.sh" "$build/tools"
  echo "Installing the packages of $list"
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge \
    --file "$list"
  sed -n 's/^# pip: //p' "$list" |
    xargs --no-run-if-empty "$prefix/bin/python" -m pip install --quiet --no-deps --root-user-action=ignore
  cp "$list" "$prefix/.installed.txt"
done
