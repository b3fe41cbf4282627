#!/bin/bash
# fuzz.sh TIME runs each fuzz test for that long.
set -euo pipefail
cd "$(dirname "$0")/.."

grep -rHo --include='*_test.go' '^func Fuzz[A-Za-z]*' . | while IFS=': ' read -r file _ name; do
	go test "${file%/*}" -run '^$' -fuzz "^$name\$" -fuzztime "$1"
done
