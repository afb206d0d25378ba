#!/bin/sh
# Prints the home of a JDK: find-jdk.sh VERSION
# One that the machine lacks comes from conda-forge, by micromamba, into the user's cache.
set -eu

version=$1
cached=${XDG_CACHE_HOME:-$HOME/.cache}/omis/jdks/$version

for home in /usr/lib/jvm/*-"$version"-* "$cached"; do
	if [ -x "$home/bin/jstack" ]; then
		echo "$home"
		exit
	fi
done
if ! command -v micromamba >/dev/null; then
	echo "JDK $version is missing. Install it under /usr/lib/jvm, or install micromamba to have it fetched." >&2
	exit 1
fi
echo "Installing JDK $version from conda-forge into $cached" >&2
rm -rf "$cached"
# Its dependencies are those of the desktop classes, which no test uses.
micromamba create --quiet --yes --no-deps --channel conda-forge --prefix "$cached" "openjdk=$version" >&2
echo "$cached"
