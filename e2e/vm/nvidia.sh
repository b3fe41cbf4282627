#!/bin/bash
# In the VM: NVIDIA's own library under the packaged units' sandbox. Without a kernel driver it can only say so.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh

lib=usr/lib/x86_64-linux-gnu
logged() { grep -qF "$1" <<<"$(journal)"; }

# refuses PATH checks that the service loads that library, and that it finds no driver.
refuses() {
	await serves 'nvidia_error\{.*reason="driver_not_loaded"'
	await logged "cannot initialize NVML from $1: Driver Not Loaded (NVML error 9)"
	serves 'nvidia_up 0'
}

step "no library"
dpkg -i /share/dist/*_amd64.deb
await serves 'nvidia_error\{.*reason="library_not_found"'

step "535 appears where the GPU Operator mounts it"
mkdir -p /opt/driver/$lib /run/nvidia/driver
install -m 644 /share/535/libnvidia-ml.so.1 /opt/driver/$lib/
mount --bind /opt/driver /run/nvidia/driver
refuses /run/nvidia/driver/$lib/libnvidia-ml.so.1

step "the driver's folder for MIG stays readable, whatever the unit's mask"
install_driver
scenario '[driver]' 'caps_folder /dev/nvidia-caps-fake'
await test -d /dev/nvidia-caps-fake
await serves 'nvidia_up 1'
is "$(stat -c %a /dev/nvidia-caps-fake)" 755

step "470 on the loader's path, under the daemon"
systemctl disable --now $name.timer
systemctl start $name-daemon.service
install -m 644 /share/470/libnvidia-ml.so.1 /$lib/new && mv /$lib/new /$lib/libnvidia-ml.so.1
refuses "/$lib/libnvidia-ml.so.1"
is "$(journal | grep -c crashed || true)" 0
journal
