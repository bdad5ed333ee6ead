#!/bin/sh
# Usage: arm-and-publish.sh EXPERIMENT ADMIN [COMMONS]
# Publishes the run whatever its verdict. Exits as `arm` did, or with 3 if only publishing failed.
set -u

squall arm "$1" --wait --admin "$2" --json result.json &
arm=$!
# The kubelet signals this shell alone, and `arm` halts its experiment when it is told to stop.
trap 'kill "$arm" 2>/dev/null; wait "$arm"; exit 130' TERM INT
wait "$arm"
code=$?

if [ -n "${3:-}" ] && [ -s result.json ]; then
  # By its id, since the ledger's last run may be another schedule's.
  run=$(grep -o '"run": *"[^"]*"' result.json | head -n 1 | cut -d '"' -f 4)
  squall publish "$run" --to "$3" || [ "$code" -ne 0 ] || code=3
fi
exit "$code"
