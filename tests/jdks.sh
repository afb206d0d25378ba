#!/bin/sh
# Runs the system tests on each JDK: jdks.sh BUILD [VERSION...]
# A JDK that the machine lacks comes from conda-forge, by micromamba, into the user's cache.
set -eu

build=$1
shift
[ $# != 0 ] || set -- 8 11 17 21 25
cache=${XDG_CACHE_HOME:-$HOME/.cache}/omis/jdks

find_jdk() {
	for home in /usr/lib/jvm/*-"$1"-* "$cache/$1"; do
		if [ -x "$home/bin/jstack" ]; then
			echo "$home"
			return
		fi
	done
	return 1
}

tests=
for source in tests/system/*.c; do
	name=${source#tests/}
	tests="$tests ${name%.c}"
done

for version in "$@"; do
	if ! find_jdk "$version" >/dev/null; then
		if ! command -v micromamba >/dev/null; then
			echo "JDK $version is missing. Install it under /usr/lib/jvm, or install micromamba to have it fetched." >&2
			exit 1
		fi
		echo "Installing JDK $version from conda-forge into $cache/$version" >&2
		rm -rf "${cache:?}/$version"
		# Its dependencies are those of the desktop classes, which no test uses.
		micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$cache/$version" "openjdk=$version"
	fi
	OMIS_TEST_JDK=$(find_jdk "$version")
	export OMIS_TEST_JDK
	echo "== $("$OMIS_TEST_JDK/bin/java" -version 2>&1 | head -n 1)"
	# shellcheck disable=SC2086 # a list of words
	tests/run.sh "$build" $tests
done
