#!/bin/bash
# In the VM: NVIDIA's own library under the packaged units' sandbox. Without a kernel driver it can only say so.
# In between, the fake driver shows a real host's figures, beside a real RDMA port.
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

step "the driver's directory for MIG stays readable, whatever the unit's mask"
install_driver
scenario '[driver]' 'caps_folder /dev/nvidia-caps-fake'
await test -d /dev/nvidia-caps-fake
await serves 'nvidia_up 1'
is "$(stat -c %a /dev/nvidia-caps-fake)" 755

step "the timer publishes what nvidia-smi printed on a real host with eight H100s"
# printed KEY FACTOR prints nvidia-smi's figures, and published METRIC node_exporter's, each in the order of the minors.
printed() { sed -n "s/^$1=//p" /share/real.smi | tr , '\n' | awk -v factor="$2" '{ printf "%.0f\n", $1 * factor }' | xargs; }
published() { scrape | awk -v series="$1{" 'index($0, series) == 1 { printf "%.0f\n", $NF }' | xargs; }
is "$(value nvidia_device_count)" 8.000
is "$(published nvidia_temperatures)" "$(printed temperature.gpu 1)"
is "$(published nvidia_power_usage)" "$(printed power.draw 1000)"
is "$(published nvidia_memory_total | xargs -n 1 | uniq)" "$(printed memory.total 1048576)"
is "$(published nvidia_health_status)" "0 0 0 0 0 0 0 0"
serves 'nvidia_driver_info.*"580.105.08"'
serves 'node_textfile_scrape_error 0'

# shellcheck source=e2e/vm/rdma.sh
. /share/rdma.sh

step "470 on the loader's path, under the daemon"
systemctl disable --now $name.timer
systemctl start $name-daemon.service
install -m 644 /share/470/libnvidia-ml.so.1 /$lib/new && mv /$lib/new /$lib/libnvidia-ml.so.1
refuses "/$lib/libnvidia-ml.so.1"
is "$(journal | grep -c crashed || true)" 0
journal
