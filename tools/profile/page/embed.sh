#!/bin/sh
# Prints the C source of the flame graph's page: embed.sh TEMPLATE STYLE SCRIPT...
# The page's Content Security Policy admits its one style and its one script by their hashes.
set -eu

template=$1 style=$2
shift 2
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# Each element's text begins with the line break after its tag.
{ echo && cat "$style"; } >"$scratch/style"
{ echo && cat "$@"; } >"$scratch/script"
hash_of() { sha256sum <"$1" | cut -c 1-64 | tr a-f A-F | basenc --base16 -d | base64; }

sed -e "s|@STYLE_HASH@|$(hash_of "$scratch/style")|" -e "s|@SCRIPT_HASH@|$(hash_of "$scratch/script")|" \
	"$template" >"$scratch/template"
cat "$@" >"$scratch/scripts"
sed -e "/^<style>\$/r $style" -e "/^<script>\$/r $scratch/scripts" "$scratch/template" >"$scratch/page"

echo 'const unsigned char stacks_page[] = {'
od -A n -v -t u1 "$scratch/page" | sed 's/[0-9][0-9]*/&,/g'
echo '0};'
