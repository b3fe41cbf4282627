#!/bin/bash
# In the VM: the rpm, the units' sandbox, and the arm64 binary.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh

step "without a textfile directory, the install says what to set"
install_driver
systemctl stop prometheus-node-exporter
mv /var/lib/prometheus/node-exporter /var/lib/prometheus/away
# Debian's rpm database knows neither glibc nor /bin/sh.
rpm -i --nodeps /share/dist/*.x86_64.rpm 2>&1 | tee /tmp/install.log
grep -q 'output.directory=DIR.*/etc/default/gpu-textfile-collector' /tmp/install.log
is "$(rpm -V --nodeps $name)" ""
mv /var/lib/prometheus/away /var/lib/prometheus/node-exporter
systemctl start prometheus-node-exporter
await serves 'nvidia_up 1'

step "under release 0.2.0, a unit works on a GPU"
rpm -e $name
rm -rf /var/lib/$name
rpm -i --nodeps /share/earlier/*.x86_64.rpm
systemd-run -q --unit=trainer sleep 1d
work="process compute $(systemctl show --value -p MainPID trainer) 2048"
scenario "$work" '[driver]' 'allow_overlap 1' # that release overlaps its calls
await exceeds nvidia_tenant_energy_joules_total 0

step "an upgrade from its 0.0.0+N package keeps the timer, the flags and the counters"
before=$(value nvidia_tenant_energy_joules_total)
flags --no-collector.nvlink
serves 'gpu_textfile_build_info.*version="0\.0\.0\+'
rpm -U --nodeps /share/dist/*.x86_64.rpm
await serves "gpu_textfile_build_info.*version=\"$(rpm -q --queryformat '%{VERSION}' $name | sed 's/[.+]/\\&/g')\""
scenario "$work"
is "$(rpm -V --nodeps --noconfig $name)" ""
is "$(units)" "active enabled inactive disabled"
is "$(scrape | grep -c ^nvidia_nvlink || true)" 0
exceeds nvidia_tenant_energy_joules_total "$before"

step "systemd accepts the units, and rates their sandbox as strict"
is "$(systemd-analyze verify --man=no $name.service $name.timer $name-daemon.service $name-clean.service 2>&1)" ""
systemd-analyze security --threshold=28 $name.service | tail -1
systemd-analyze security --threshold=31 $name-daemon.service | tail -1

step "the sandbox reaches a device node, a TCP port and a Unix socket, and a directory in /home"
mknod /dev/nvidiactl c 4 5 # a console, since device filters let the likes of /dev/null pass
install -d -o prometheus -m 700 /home/metrics
mkdir /run/systemd/system/$name.service.d
cat >/run/systemd/system/$name.service.d/probe.conf <<'UNIT'
[Service]
ExecStartPost=bash -c ': <>/dev/nvidiactl && : <>/dev/tcp/127.0.0.1/9100 && logger --socket-errors=on -u /dev/log probe && touch /home/metrics/reached'
UNIT
systemctl daemon-reload
await test -e /home/metrics/reached
rm -r /run/systemd/system/$name.service.d
systemctl daemon-reload

step "remove"
rpm -e $name
rm /etc/default/$name.rpmsave # rpm keeps an edited file
grep -q trainer.service /var/lib/$name/usage/*.jsonl
rm -r /var/lib/$name # and the records
nothing_is_left

step "the arm64 binary runs a cycle under qemu-user, on glibc 2.17"
dpkg-deb -x /share/dist/*_arm64.deb /tmp/arm64
mountpoint -q /proc/sys/fs/binfmt_misc || mount -t binfmt_misc none /proc/sys/fs/binfmt_misc
printf %s ':arm64:M:18:\xb7\x00::/usr/bin/qemu-aarch64:' >/proc/sys/fs/binfmt_misc/register # for the worker
QEMU_LD_PREFIX=/share/arm64 /tmp/arm64/usr/bin/$name --output.stdout --state.directory=/tmp/state --backend.timeout=5m >/tmp/metrics
grep -x 'nvidia_temperatures{minor="1"} 59' /tmp/metrics
grep '^my_gpu_process_memory_used_bytes.* 2.147483648e+09$' /tmp/metrics
grep '^my_gpu_process_info.*workload="trainer.service"' /tmp/metrics
