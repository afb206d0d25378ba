#!/bin/sh
# Prints the C source of routes.h's `assets`: embed.sh FILE...
set -eu

echo '#include "tools/web/routes.h"'
number=0
for file in "$@"; do
	echo "static const unsigned char file_$((number += 1))[] = {"
	# A library's source map is not served.
	sed '/^\/[/*]# sourceMappingURL=/d' "$file" | od -A n -v -t u1 | sed 's/[0-9][0-9]*/&,/g'
	echo '};'
done
echo 'const struct asset assets[] = {'
number=0
for file in "$@"; do
	echo "{\"${file##*/}\", file_$((number += 1)), sizeof(file_$number)},"
done
echo '{0}};'
