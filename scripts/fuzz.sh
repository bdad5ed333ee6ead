#!/bin/sh
# Usage: fuzz.sh BUILD_FOLDER SECONDS TARGET
# Fuzzes the target for that much CPU time, so that a busy machine does the same work as an idle
# one. The corpus grows in the build folder, from one run to the next.
set -eu

build=$1
seconds=$2
target=$3
inputs=$(dirname "$0")/../tests/fuzz
fuzzer=$build/tests/fuzz/fuzz-$target
log=$build/$target.log
# The usual quarantine of 256 MB spends more time on page faults than on fuzzing.
export ASAN_OPTIONS=quarantine_size_mb=16:malloc_context_size=0

if [ "$target" = must-fail ]; then
  "$fuzzer" -seed=1 -runs=2000000 -exact_artifact_path=/dev/null >"$log" 2>&1 || true
  if grep -q heap-buffer-overflow "$log"; then
    echo "must-fail: its planted fault was found"
    exit
  fi
  echo "must-fail: its planted fault was not found, so fuzzing does not work; see $log" >&2
  exit 1
fi

mkdir -p "$build/corpus/$target" "$build/found"
set -- "$build/corpus/$target" "$inputs/seeds/$target"
[ ! -d "$inputs/found/$target" ] || set -- "$@" "$inputs/found/$target"
"$fuzzer" -dict="$inputs/seeds/$target.dict" -max_len=8192 -timeout=120 -print_final_stats=1 \
  -print_funcs=0 -artifact_prefix="$build/found/$target-" "$@" >"$log" 2>&1 &
pid=$!
trap 'kill "$pid"' INT TERM

ticks=$(getconf CLK_TCK)
used=0
while [ "$used" -lt "$seconds" ] && times=$(cut -d' ' -f14,15 "/proc/$pid/stat" 2>/dev/null); do
  used=$(((${times% *} + ${times#* }) / ticks))
  sleep 1
done
# libFuzzer takes this as a request to finish.
kill -USR1 "$pid" 2>/dev/null || true
status=0
wait "$pid" || status=$?

runs=$(sed -n 's/^stat::number_of_executed_units: *//p' "$log")
edges=$(sed -n 's/.* cov: \([0-9]*\) .*/\1/p' "$log" | tail -n 1)
echo "$target: $used s of CPU, ${runs:-0} inputs, ${edges:-0} edges"
if [ "$status" -ne 0 ]; then
  grep -v '^#[0-9]' "$log" | tail -n 60 >&2
  echo "$target: failed. Mend the fault, and keep its input in tests/fuzz/found/$target/." >&2
  exit 1
fi
