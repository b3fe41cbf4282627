#!/bin/bash
# Fetches NVIDIA's own NVML from Debian's non-free component, and prints a directory with 470/ and 535/.
# The tests only load it. Its licence forbids committing or shipping it.
set -euo pipefail
# shellcheck source=scripts/lib.sh
. "$(dirname "$0")/lib.sh"

dir=$cache/nvidia-libraries
if [ ! -e "$dir/.complete" ]; then
	rm -rf "$dir" && mkdir -p "$dir"/{lists/partial,sources,470,535}
	cd "$dir"
	# apt gets private sources and lists, so that the machine's own do not change.
	if [ -e /etc/apt/sources.list.d/debian.sources ]; then
		sed 's/^Components:.*/Components: non-free/' /etc/apt/sources.list.d/debian.sources >sources/non-free.sources
	else
		sed -n '/^deb /s/ main.*/ non-free/p' /etc/apt/sources.list >sources/non-free.list
	fi
	apt=(apt-get -qq -oDir::Etc::SourceList=/dev/null "-oDir::Etc::SourceParts=$dir/sources" "-oDir::State::Lists=$dir/lists"
		-oDir::Cache::pkgcache= -oDir::Cache::srcpkgcache= -oAPT::Sandbox::User=root)
	{ "${apt[@]}" update && "${apt[@]}" download libnvidia-ml1 libnvidia-tesla-470-ml1; } >&2 || die "cannot fetch NVIDIA's libraries from Debian 12's non-free"
	for package in ./*.deb; do dpkg-deb -x "$package" unpacked; done
	for version in 470 535; do
		cp unpacked/usr/lib/*/nvidia/*/libnvidia-ml.so.$version.* $version/libnvidia-ml.so.1
	done
	rm -rf lists sources unpacked ./*.deb
	touch .complete
fi
echo "$dir"
