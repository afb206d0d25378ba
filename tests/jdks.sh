#!/bin/sh
# Runs the system tests on each JDK: jdks.sh BUILD [VERSION...]
set -eu

build=$1
shift
[ $# != 0 ] || set -- 8 11 17 21 25

tests=
for source in tests/system/*.c; do
	name=${source#tests/}
	case $name in
	# These test the daemons and the tools, to which the JDK makes no difference.
	system/access.c | system/cli.c | system/cluster.c | system/config.c | system/faults.c | system/flame.c) ;;
	system/forward.c | system/install.c | system/snmp.c | system/web.c) ;;
	system/library.c | system/network.c | system/records.c | system/recovery.c | system/rules.c) ;;
	*) tests="$tests ${name%.c}" ;;
	esac
done

for version in "$@"; do
	OMIS_TEST_JDK=$(tests/find-jdk.sh "$version")
	export OMIS_TEST_JDK
	echo "== $("$OMIS_TEST_JDK/bin/java" -version 2>&1 | head -n 1)"
	# shellcheck disable=SC2086 # a list of words
	tests/run.sh "$build" $tests
done
