#!/bin/sh
# Checks that each folder includes only from itself and from those below it.
set -eu

status=0
forbid() {
	if grep -rnE "^#include \"($2)" "$1"; then
		echo "$1 may not include these" >&2
		status=1
	fi
}

forbid protocol 'lang|ndu|nlm|jvmlm|tools|tests'
forbid lang 'ndu|nlm|jvmlm|tools|tests'
forbid ndu 'nlm|jvmlm|tools|tests'
forbid nlm 'ndu|jvmlm|tools|tests'
forbid jvmlm 'ndu|nlm|tools|tests'
# Only the Java API's library has a parser and a router.
for part in jvmlm/*; do
	[ "$part" = jvmlm/local ] || forbid "$part" 'jvmlm/local|lang/(router|session|check)|lang/syntax/parse|protocol/daemon'
done
forbid tools 'lang|ndu|nlm|jvmlm|tests|protocol/daemon'
# Tools reach the system through omis.h alone.
for tool in tools/*; do
	[ "$tool" = tools/libomis ] || forbid "$tool" 'protocol/wire|protocol/net/(stream|address)|tools/libomis/(client|reply)'
done
forbid tools/examples .
exit $status
