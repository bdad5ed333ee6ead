#!/bin/sh
# Usage: demo.sh SQUALL
# Runs the example's experiments on its naive and its hardened agent, and compares the two.
set -eu

squall=$(realpath "$1")
cd "$(dirname "$0")/.."

# squall keeps its record beside the experiment file. A new folder for each version keeps one's
# results, and those of earlier demos, out of the other's.
run_version() {
  agent=$1
  expected=$2
  folder=build/demo/$agent
  rm -rf "$folder"
  mkdir -p "$folder"
  cp examples/scheduler/squall.yaml "$folder"
  ln -s --relative examples/scheduler/*.js examples/scheduler/servers "$folder"

  printf '\n==== The %s agent: examples/scheduler/%s.js ====\n\n' "$agent" "$agent"
  status=0
  AGENT=$agent "$squall" run -f "$folder/squall.yaml" --json "$PWD/$folder/result.json" || status=$?
  if [ "$status" -ne "$expected" ]; then
    echo "The demo failed: on the $agent agent squall exited with $status, not $expected." >&2
    exit 1
  fi
}

started=$(date +%s)
run_version naive 1 # its experiments are meant to stay open
run_version hardened 0

printf '\n==== Side by side, after %s s ====\n\n' "$(($(date +%s) - started))"
node scripts/compare.js naive=build/demo/naive/result.json hardened=build/demo/hardened/result.json
