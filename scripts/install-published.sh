#!/bin/sh
# Usage: install-published.sh
# Installs the agents in accuracy/published. They share the newcomers' Node and Python.
set -eu

cd "$(dirname "$0")/.."
list=accuracy/published/mini-swe-agent.txt
environment=$PWD/build/published/mini-swe-agent
tools=$PWD/build/newcomer/python/tools/bin

scripts/install-python.sh build/newcomer accuracy/newcomer/install/tools.txt
PATH=$tools:$PATH

if ! cmp -s $list "$environment/.installed.txt"; then
  echo "Installing the packages of $list"
  uv venv --quiet --clear --python "$tools/python" "$environment"
  uv pip sync --quiet --compile-bytecode --python "$environment/bin/python" $list
  cp $list "$environment/.installed.txt"
fi

scripts/install-node-modules.sh accuracy/published
