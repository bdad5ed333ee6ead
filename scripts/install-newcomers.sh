#!/bin/sh
# Usage: install-newcomers.sh
# Installs the frameworks of the agents in accuracy/newcomer, and builds those written in Go.
# They need a newer Node and Go than Debian 12 has, and CrewAI's pins need a Python of their own.
set -eu

cd "$(dirname "$0")/.."
lists=accuracy/newcomer/install
build=$PWD/build/newcomer

scripts/install-python.sh "$build" $lists/tools.txt
PATH=$build/python/tools/bin:$PATH

for name in common crewai; do
  cmp -s $lists/$name.txt "$build/$name/.installed.txt" && continue
  echo "Installing the packages of $lists/$name.txt"
  uv venv --quiet --clear --python "$build/python/tools/bin/python" "$build/$name"
  uv pip sync --quiet --compile-bytecode --python "$build/$name/bin/python" $lists/$name.txt
  cp $lists/$name.txt "$build/$name/.installed.txt"
done

scripts/install-node-modules.sh accuracy/newcomer
CGO_ENABLED=0 go build -C accuracy/newcomer/agents/go -buildvcs=false -o "$build/bin/" ./...
