#!/bin/bash
# check-binary.sh BINARY [LIMIT] prints the glibc version that a binary needs, and fails if that
# is above the limit, or if the binary is linked in a way that must not be shipped.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

binary=$1
dynamic=$(readelf --dynamic --wide "$binary")
if grep -qE 'RPATH|RUNPATH' <<<"$dynamic"; then
	die "$binary has an RPATH, from which root would load libraries"
fi
if grep -qE 'BIND_NOW|Flags:.* NOW' <<<"$dynamic"; then
	die "$binary binds its symbols at start, so it cannot start without the driver"
fi
if grep -qiE 'NEEDED.*(nvidia|dcgm)' <<<"$dynamic"; then
	die "$binary is linked to an NVIDIA library"
fi

needed=$(readelf --version-info --wide "$binary" | grep -oP 'GLIBC_\K[0-9.]+' | sort -V | tail -1)
limit=${2:-$needed}
printf '%s\n' "$needed" "$limit" | sort -VC || die "$binary needs glibc $needed, which is newer than $limit"
echo "$needed"
