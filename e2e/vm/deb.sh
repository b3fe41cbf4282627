#!/bin/bash
# In the VM: the deb from install to purge, beside Debian's node_exporter.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh

dir=/var/lib/prometheus/node-exporter
energy='nvidia_tenant_energy_joules_total'

# priorities prints the syslog priority of each line that the program has logged.
priorities() {
	journalctl --sync
	journalctl -q -o json -t $name | jq -r .PRIORITY | xargs
}

step "install without any configuration"
install_driver
systemd-run -q --unit=trainer sleep 1d
trainer="process compute $(systemctl show --value -p MainPID trainer) 1024"
scenario "$trainer"
await serves node_textfile_scrape_error
dpkg -i /share/dist/*_amd64.deb
step "installed"
await serves 'nvidia_temperatures\{minor="1"\} 59'
step "served"
is "$(units)" "active enabled inactive disabled"
serves 'node_textfile_scrape_error 0'
serves 'my_gpu_process_info.*user="root",workload="trainer.service",workload_kind="unit"'
is "$(scrape | awk '/^gpu_textfile_collector_success/ { print $NF }' | sort -u)" 1

step "the unit reads the real kernel log, and only what the kernel wrote"
echo '<3>NVRM: Xid (PCI:0000:3b:00): 79, GPU has fallen off the bus.' >/dev/kmsg
nft -f - <<'RULES'
table ip rig {
	chain out { type filter hook output priority 0; tcp dport 9 log prefix "NVRM: Xid (PCI:0000:3c:00): 48, pid=1, " reject with tcp reset; }
}
RULES
curl -s http://127.0.0.1:9/ || true
await serves 'nvidia_xid_errors_total\{class="hardware",minor="1",.*xid="48"\} 1'

step "energy grows from run to run, in a directory that another user owns"
chown prometheus: $dir
grows $energy 2
is "$(value nvidia_xid_errors_total)" 1.000
is "$(journal)" ""
$name acknowledge
$name doctor

step "setting the date by a day, either way, moves no joule and no GPU second"
# Every joule that a GPU takes is credited or unattributed, so this stays as it is.
balance() { scrape | awk '/^nvidia_energy_joules_total/ { n += $NF } /^nvidia_(tenant_energy|energy_unattributed)/ { n -= $NF } END { printf "%.1f", n }'; }
before="$(balance) $(value my_gpu_process_start_time) $(value nvidia_xid_last)"
for shift in '+1 day' '-2 days'; do
	date -s "$shift"
	grows $energy 2
	is "$(balance) $(value my_gpu_process_start_time) $(value nvidia_xid_last)" "$before"
	is "$(exceeds nvidia_tenant_gpu_seconds_total "$(booted)" && echo too many)" ""
done
date -s '+1 day'

step "a lasting fault is one line in the journal, and no failed unit"
scenario "$trainer" '[driver]' 'fault nvmlInit_v2 9'
await serves 'nvidia_error.*driver_not_loaded'
cycles 2
is "$(journal | grep -c driver_not_loaded)" 1
is "$(journal | wc -l) $(systemctl show --value -p Result $name.service)" "1 success"

step "a worker that cannot be killed blocks no run"
scenario "$trainer" 'fault nvmlDeviceGetPowerUsage hang'
old_worker() { pgrep --older 10 -x gpu-textfile-wk >/tmp/worker; }
await old_worker
mkdir /run/freezer && mount -t cgroup -o freezer freezer /run/freezer && mkdir /run/freezer/stuck
cat /tmp/worker >/run/freezer/stuck/cgroup.procs
echo FROZEN >/run/freezer/stuck/freezer.state
scenario "$trainer"
await serves 'nvidia_error\{index="1",.*timeout'
cycles 2
serves 'nvidia_temperatures\{minor="0"\} 59'
serves 'nvidia_error\{index="1",.*timeout'
is "$(ps -o state= -p "$(cat /tmp/worker)")" D
is "$(priorities)" "3 5 3" # the driver's fault, its end, and this one
echo THAWED >/run/freezer/stuck/freezer.state
await serves 'nvidia_device_up\{index="1",.* 1$'

step "a directory that cannot be written is also one line in the journal"
mv $dir $dir.away
logged() { [ "$(priorities)" = "$1" ]; }
await logged "3 5 3 5 3"
lines=$(journal | wc -l)
sleep 25
mv $dir.away $dir
await logged "3 5 3 5 3 5"
is "$(journal | wc -l)" $((lines + 1))

step "switch to the daemon, with DCGM"
before=$(value $energy)
flags --backend=dcgm --interval=2s --output.split
systemctl disable -q $name.timer
systemctl enable -q --now $name-daemon.service
is "$(units)" "inactive disabled active enabled"
await serves 'gpu_textfile_backend_info\{backend="dcgm"\}'
await exceeds $energy "$before"
watchdog() { systemctl show --value -p WatchdogTimestampMonotonic $name-daemon.service; }
fed_since() { [ "$(watchdog)" -gt "$1" ]; }
await fed_since "$(watchdog)"
$name doctor

step "upgrade"
before=$(value $energy)
dpkg -i /share/later/*_amd64.deb
await serves 'gpu_textfile_build_info.*version="999.0.0"'
is "$(units)" "inactive disabled active enabled"
grep -q backend=dcgm /etc/default/$name
exceeds $energy "$before"
is "$(value nvidia_xid_errors_total)" 1.000

step "starting the timer stops the daemon"
systemctl start $name.timer
await systemctl -q is-active $name.timer
stopped() { [ "$(units)" = "active disabled inactive enabled" ]; }
await stopped
cycles 1

step "removal keeps the records, and a purge does not"
systemctl stop trainer
dpkg -r $name
grep -q trainer.service /var/lib/$name/usage/*.jsonl
dpkg -P $name
nothing_is_left
