#!/bin/sh
# dpkg and rpm both run this before a removal, and before an upgrade. For an upgrade it does nothing.
set -e

name=gpu-textfile-collector

case "$1" in
remove | 0) ;;
*) exit 0 ;;
esac

if [ -d /run/systemd/system ]; then
	systemctl stop $name.timer $name-daemon.service || true
	systemctl stop $name.service || true
	systemctl reset-failed $name.service $name-daemon.service 2>/dev/null || true
fi
if command -v systemctl >/dev/null; then
	systemctl --quiet disable $name.timer $name-daemon.service || true
fi

# Otherwise node_exporter would serve the last readings for ever. The second try is for a broken defaults file.
/usr/bin/$name clean || /usr/bin/$name clean --defaults-file=/dev/null ||
	echo "Delete gpu_textfile*.prom from node_exporter's textfile directory." >&2
# The usage records and the fault history stay.
rm -f /var/lib/$name/installed
rmdir /var/lib/$name 2>/dev/null || true
