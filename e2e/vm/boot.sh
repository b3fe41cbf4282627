#!/bin/bash
# In the VM: runs the test's script at each boot, and then restarts or powers off.
[ "$(cat /etc/hostname)" = rig ] && [ -e /share/test.sh ] || exit 99 # never on a real host

status="an unexpected boot"
if [ ! -e /share/boots ] || rm /share/expect-boot; then
	echo >>/share/boots
	bash /share/test.sh >>/share/log 2>&1
	status=$?
fi
if [ -e /share/expect-boot ]; then
	trap '' TERM # or the shutdown may kill this script, which fails its unit and powers off
	systemctl --no-block reboot
	exit 0
fi
echo "$status" >/share/status
systemctl kill --signal=KILL kubepods.slice 2>/dev/null # or the power-off waits for the pods
sync
systemctl poweroff --force
