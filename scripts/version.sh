#!/bin/sh
# Prints the version of this tree, from the first heading of CHANGELOG.md. dpkg and rpm both sort
# these versions by age. 130 is the number of commits.
#
#   ## 1.2.0 (unreleased)    1.2.0~dev.130.gabcdef0
#   ## 1.2.0 (2027-01-31)    1.2.0 at the commit that wrote this heading, then 1.2.0+130.gabcdef0
#
# Without git, there is no count and no commit.
set -eu
cd "$(dirname "$0")/.."

heading=$(grep -m1 '^## ' CHANGELOG.md || true)
if ! echo "$heading" | grep -qE '^## [0-9]+\.[0-9]+\.[0-9]+ \((unreleased|[0-9]{4}-[0-9]{2}-[0-9]{2})\)$'; then
	echo "CHANGELOG.md: the first version's heading is '$heading'; write '## 1.2.0 (unreleased)' or '## 1.2.0 (2027-01-31)'" >&2
	exit 1
fi
number=$(echo "$heading" | cut -d' ' -f2)

build=
if [ -e .git ] && commit=$(git rev-parse --short HEAD 2>/dev/null); then
	build=$(git rev-list --count HEAD).g$commit
fi

if [ "$heading" = "## $number (unreleased)" ]; then
	echo "$number~dev${build:+.$build}"
elif [ -z "$build" ] || [ "$(git log -1 --format=%H -S"$heading" -- CHANGELOG.md)" = "$(git rev-parse HEAD)" ]; then
	echo "$number"
else
	echo "$number+$build"
fi
