#!/bin/sh
# Runs the benchmarks, or those named: run.sh BUILD [PART...]
set -eu

bench=$1/tests/bench
shift
# shellcheck disable=SC2046 # a list of words
[ $# != 0 ] || set -- $("$bench")

status=0
for part in "$@"; do
	if [ "$part" = timing ]; then
		jdk=$(tests/find-jdk.sh 25)
		OMIS_TEST_JDK=$jdk "$bench" "$part" || status=1
	else
		"$bench" "$part" || status=1
	fi
done
exit $status
