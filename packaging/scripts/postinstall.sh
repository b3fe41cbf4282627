#!/bin/sh
# dpkg and rpm both run this after an install or an upgrade.
set -e

name=gpu-textfile-collector
# This file exists from install to removal. dpkg's arguments cannot tell an upgrade from an install after a removal.
installed=/var/lib/$name/installed

case "$1" in
configure | [0-9]*) ;;
*) exit 0 ;;
esac

# control runs a systemctl command. Its failure does not fail the install: doctor explains it later.
control() {
	[ -d /run/systemd/system ] || return 0
	if [ "$1" != daemon-reload ] && command -v deb-systemd-invoke >/dev/null; then
		deb-systemd-invoke "$@" || true # obeys policy-rc.d
	else
		systemctl "$@" || true
	fi
}

control daemon-reload
if [ -e $installed ]; then
	control try-restart $name-daemon.service
	exit 0
fi

mkdir -p "${installed%/*}"
touch $installed
if command -v systemctl >/dev/null; then
	systemctl --quiet enable $name.timer || true
fi
control start $name.timer

if ! problem=$(/usr/bin/$name where 2>&1); then
	echo "$problem"
	echo "To name the directory, set ARGS=\"--output.directory=DIR\" in /etc/default/$name."
fi
