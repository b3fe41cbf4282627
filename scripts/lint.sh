#!/bin/bash
# Runs the linters, which it installs, and checks that generated files are current.
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

tools=$(conda_env lint golangci-lint=2.12.2 shellcheck)/bin

for module in . tools/*/; do
	go -C "$module" mod tidy -diff || die "$module/go.mod is out of date; run go mod tidy there"
done
go run . metrics | diff -u docs/metrics.md - || die "docs/metrics.md is out of date; run make generate"
go run . --help-markdown | diff -u docs/flags.md - || die "docs/flags.md is out of date; run make generate"
go -C tools/dashboard run . | diff -u packaging/grafana/dashboard.json - || die "the dashboard is out of date; run make generate"
go -C tools/dashboard-linter tool dashboard-linter lint --strict "$PWD/packaging/grafana/dashboard.json"

for module in . tools/dashboard tools/browser; do
	go -C $module vet -tags e2e ./...
	(cd $module && "$tools/golangci-lint" run ./...)
done
"$tools/shellcheck" --external-sources .ci/run scripts/*.sh packaging/scripts/*.sh e2e/vm/*.sh testdata/fake/{nvidia-smi,systemctl}
