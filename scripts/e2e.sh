#!/bin/bash
# Tests the packages, the units, the rules and the dashboard, after installing the tools for that.
# Arguments go to go test, as in: scripts/e2e.sh -run SystemPrometheus
set -euo pipefail
cd "$(dirname "$0")/.."
# shellcheck source=scripts/lib.sh
. scripts/lib.sh

apt_install qemu-system-x86 qemu-user lintian rpmlint rpm curl chromium fonts-dejavu-core
E2E_PROMETHEUS=$(apt_unpack prometheus)/usr/bin
E2E_AMTOOL=$(apt_unpack prometheus-alertmanager)/usr/bin/amtool
E2E_ARM64_CC=$(cross_compiler arm64)
E2E_HELM=$(conda_env helm kubernetes-helm=4.2.0)/bin/helm
E2E_KUBERNETES=$(conda_env kubernetes kubernetes-server=1.34.3)/bin
E2E_KUBERNETES_TOOLS=$(conda_env control-plane kubernetes-client=1.34.3 etcd jq)/bin

# Building the VM keeps one core busy at most, so the packages are built meanwhile.
bash e2e/vm/image.sh >/dev/null &
image_build=$!
trap wait EXIT
rm -rf build/e2e
make -s packages DIST=build/e2e/dist
make -s image DIST=build/e2e/image
make -s deb DIST=build/e2e/later VERSION=999.0.0
# Release 0.2.0, with its own program, units and scripts, to upgrade from.
release=$(scripts/release-binary.sh b9dfac2)
make -s -C "${release%/build/*}" deb rpm DIST="$PWD/build/e2e/earlier" VERSION=0.0.0+120.gb9dfac2
wait $image_build
E2E_IMAGE=$(bash e2e/vm/image.sh)

export E2E_HELM E2E_KUBERNETES E2E_KUBERNETES_TOOLS E2E_IMAGE E2E_PROMETHEUS E2E_AMTOOL E2E_ARM64_CC
go test -tags e2e -count=1 -parallel=16 -timeout=45m -v -run System ./e2e "$@"
