#!/bin/bash
# Shows the product on a simulated host. It needs no GPU and no root: scripts/demo.sh BINARY [DIR]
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

"${demo[@]}" --collector.profiling --collector.dcgm-exporter --output.directory="$dir" --log.level=error
file=$dir/gpu_textfile.prom
echo "A simulated host, up for 3 hours and with four weeks of history. Its $(grep -vc '^#' "$file") series are in $file"
echo "$(grep -c '^DCGM_FI' "$file") of them have dcgm-exporter's names. Also try the commands check and events."
show usage --by=account,namespace --price.kwh=0.25
show run -- sleep 2 2>&1
show status

prices=(--price.kwh=0.25 --price.gpu-hour=2)
throttled_job=43344
"${demo[@]}" report "${prices[@]}" >"$dir/report.html"
"${demo[@]}" report "${prices[@]}" --workload=$throttled_job >"$dir/job.html"
printf '\nOpen %s in a browser for the four weeks, and %s for a job that was slow.\n' "$dir/report.html" "$dir/job.html"
