#!/bin/sh
# dpkg and rpm both run this after a removal or an upgrade. rpm has no purge, and passes 0 for a removal.
set -e

case "$1" in
purge) rm -rf /run/gpu-textfile-collector /var/lib/gpu-textfile-collector ;;
0) rm -rf /run/gpu-textfile-collector ;;
esac

if [ -d /run/systemd/system ]; then
	systemctl daemon-reload || true
fi
