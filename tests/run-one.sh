#!/bin/sh
# For run.sh: runs one test program, and adds its passed, failed and skipped to a file: run-one.sh BUILD COUNTS NAME
set -eu

build=$1 counts=$2 name=$3
PATH=$PATH:/usr/sbin:/sbin
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
trap 'exit 130' INT TERM

# A sanitizer's report goes to a file, so that one from a daemon or a JVM is seen too.
export ASAN_OPTIONS="log_path=$scratch/report" UBSAN_OPTIONS="log_path=$scratch/report:print_stacktrace=1"
OMIS_TEST_PRELOAD=$(ldd "$build/lib/libjvmlm.so" | awk '/libasan/ { print $3 }')
export OMIS_TEST_PRELOAD

started=$(date +%s)
status=0
timeout --foreground -k 5 480 "$build/tests/$name" >"$scratch/log" 2>&1 </dev/null || status=$?
for report in "$scratch"/report.*; do
	[ -e "$report" ] || continue
	cat "$report" >>"$scratch/log"
	status=1
done
ok=$(grep -c '^\[       OK \]' "$scratch/log" || true)
ran=$(grep -c '^\[ RUN      \]' "$scratch/log" || true)
left=$(sed -n 's/^\[  SKIPPED \] \([0-9]*\) test(s).*/\1/p' "$scratch/log")
bad=$((ran - ok - ${left:-0}))
[ $status = 0 ] || [ $bad -gt 0 ] || bad=1
if [ $bad = 0 ]; then
	echo "ok    $name: $ok tests${left:+, $left skipped}, $(($(date +%s) - started)) s"
	grep '^skipped:' "$scratch/log" || true
else
	echo "FAIL  $name"
	grep -v '^\[       OK \]' "$scratch/log"
fi
echo "$ok $bad ${left:-0}" >>"$counts"
