#!/bin/sh
# Usage: beside.sh SHELL_LINE COMMAND...
# Runs the command, and the line in whatever CPU time that leaves idle. The line's output comes
# last. It fails if either does.
set -eu

log=$(mktemp)
nice -n 19 sh -c "exec $1" >"$log" 2>&1 &
idler=$!
trap 'kill "$idler" 2>/dev/null || true; rm -f "$log"' EXIT
trap 'exit 130' INT TERM
shift

"$@"
status=0
wait "$idler" || status=$?
trap 'rm -f "$log"' EXIT
cat "$log"
exit "$status"
