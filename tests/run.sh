#!/bin/sh
# Runs the test programs of a build, or those named: run.sh BUILD [unit/base system/attach ...]
# OMIS_TEST_JDK chooses the JDK of the JVMs under test, OMIS_TEST_FILTER the tests within a program, and
# OMIS_TEST_JOBS how many programs run at once.
set -eu

build=$(cd "$1" && pwd)
shift
if [ $# = 0 ]; then
	for source in tests/unit/*.c tests/system/*.c; do
		name=${source#tests/}
		set -- "$@" "${name%.c}"
	done
fi

counts=$(mktemp)
trap 'rm -f "$counts"' EXIT
trap 'exit 130' INT TERM

printf '%s\n' "$@" | xargs -n 1 -P "${OMIS_TEST_JOBS:-2}" tests/run-one.sh "$build" "$counts"
awk -v wanted=$# '
	{ passed += $1; failed += $2; skipped += $3 }
	END { printf "%d passed, %d failed, %d skipped\n", passed, failed, skipped; exit failed || NR != wanted || !(passed + skipped) }' "$counts"
