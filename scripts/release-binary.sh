#!/bin/bash
# release-binary.sh COMMIT builds an earlier release from the git history, and prints the binary's path.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

dir=$cache/release-$1
if [ ! -e "$dir/build/gpu-textfile-collector" ]; then
	rm -rf "$dir" && mkdir -p "$dir"
	git archive "$1" | tar -x -C "$dir"
	make -s -C "$dir" build >&2
fi
echo "$dir/build/gpu-textfile-collector"
