#!/bin/bash
# Shows the product on a simulated host. It needs no GPU and no root: scripts/demo.sh BINARY [FOLDER]
set -euo pipefail
binary=${1:?the path of the binary is missing}
dir=${2:-build/demo}

rm -rf "$dir/state"
mkdir -p "$dir"
demo=("$binary" --backend=demo --state.directory="$dir/state")

show() {
	printf '\n$ %s --backend=demo %s\n' "$binary" "$*"
	"${demo[@]}" "$@"
}

"${demo[@]}" --collector.profiling --output.directory="$dir" --log.level=error
echo "A simulated host, up for 3 hours. Its $(grep -vc '^#' "$dir/gpu_textfile.prom") series are in $dir/gpu_textfile.prom"
show usage --by=account,namespace --price.kwh=0.25
show status
