#!/bin/sh
# Prints a version that dpkg and rpm both sort by age: 1.2.3 at the tag v1.2.3, 1.2.3+4.gabcdef0
# four commits later, and 0.0.0+4.gabcdef0 before the first tag.
cd "$(dirname "$0")/.." || exit
if [ ! -e .git ] || ! commit=$(git rev-parse --short HEAD 2>/dev/null); then
	echo 0.0.0
elif described=$(git describe --tags --match 'v[0-9]*' 2>/dev/null); then
	echo "$described" | sed -E 's/^v//; s/-([0-9]+)-(g[0-9a-f]+)$/+\1.\2/; s/-/~/g'
else
	echo "0.0.0+$(git rev-list --count HEAD).g$commit"
fi
