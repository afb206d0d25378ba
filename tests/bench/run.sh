#!/bin/sh
# Runs the benchmarks, or those named: run.sh BUILD [speed pauses footprint events timing scale profile jfr debugging web]
set -eu

bench=$1/tests/bench
shift
[ $# != 0 ] || set -- speed pauses footprint events timing scale profile jfr debugging web

status=0
for part in "$@"; do
	case $part in
	speed | pauses | footprint | events | scale | profile | jfr | debugging | web)
		"$bench" "$part" || status=1
		;;
	timing)
		jdk=$(tests/find-jdk.sh 25)
		OMIS_TEST_JDK=$jdk "$bench" "$part" || status=1
		;;
	*)
		echo "$0: unknown part $part; there are speed, pauses, footprint, events, timing, scale, profile, jfr, debugging and web" >&2
		exit 2
		;;
	esac
done
exit $status
