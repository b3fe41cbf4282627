#!/bin/bash
# In the VM: the manual's recipes for Slurm and NRPE, from the install to a fault, a missing card
# and the return to service. Beside the GPU node, "cpu" has no GPU, and "bare" also lacks the package.
# shellcheck disable=SC2329 # await calls them
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/cluster.sh
. /share/cluster.sh
# shellcheck source=e2e/vm/othernodes.sh
. /share/othernodes.sh
trap '[ $BASH_SUBSHELL != 0 ] || { set +e; explain; scrape | grep ^nvidia_health; $name check; $name events; slurm_logs; exit 1; }' ERR

# kernel_says PORT TEXT has the kernel itself log a line, since one from user space does not count.
kernel_says() {
	nft -f - <<RULES
table ip rig$1 {
	chain out { type filter hook output priority 0; tcp dport $1 log prefix "$2" reject with tcp reset; }
}
RULES
	curl -s "http://127.0.0.1:$1/" || true
}

# checked [RUNNER...] prints check's exit status and problems.
checked() {
	local answer status=0
	answer=$("$@" $name check --format=json) || status=$?
	echo $status "$(jq -r '.problems[].problem' <<<"$answer" | sort)" | xargs
}

# nagios prints the exit status and the first line that a monitoring server gets.
nagios() {
	local answer status=0
	answer=$(host=127.0.0.1 from_manual check_nrpe) || status=$?
	echo $status "${answer%%$'\n'*}"
}

events() { $name events --format=json | jq -r '"\(.event):\(.problem // .xid)"' | xargs; }

# nodes_of_job FLAG... runs a job, with its prolog and epilog, and prints the nodes that it ran on.
nodes_of_job() { runuser -u user1 -- srun --chdir=/ "$@" /usr/bin/printenv SLURMD_NODENAME | sort | xargs; }

had_two_health_checks() { [ "$(grep -c 'health_check success' "/var/log/slurmd-$1.log")" -ge 2 ]; }

if [ "$(boot_number)" = 2 ]; then
	step "node_exporter did not find the file of the first boot"
	is "$(cat /run/found-by-node-exporter)" other.prom

	step "after the reboot the Xid has ended, but the card is missing, so the node is not resumed"
	start_slurm drained
	cycle_until serves 'nvidia_health_problem.*problem="too_few",severity="critical"'
	is "$(checked)" "2 too_few"
	grep 'serial 1650000000001 at 00000000:3C:00.0' <<<"$($name check || true)"
	is "$(from_manual resume >/dev/null || echo refused)" refused
	grep ' xid (reboot)$' <<<"$(reason)"

	step "resumed by hand, it drains again"
	scontrol update NodeName=rig State=RESUME
	await node_is drained
	grep '^CRITICAL: .*too_few' <<<"$(reason)"

	step "without a health check, the optional prolog keeps a job off the node"
	sed -i /^HealthCheck/d /etc/slurm/slurm.conf
	scontrol reconfigure
	scontrol update NodeName=rig State=RESUME
	job=$(submit none -w rig --gres=gpu:1 --wrap=true)
	await grep -q "Prolog launch failure, JobId=$job" /var/log/slurmctld.log
	grep '^CRITICAL: .*too_few' <<<"$(reason)"
	scancel "$job"
	await node_is drained

	step "the driver says why, and an acknowledgement does not hide the missing card"
	kernel_says 10 'NVRM: GPU 0000:3c:00.0: RmInitAdapter failed! (0x11:0x22:333) '
	cycle_until serves 'nvidia_health_status\{minor="",pci_bus_id="00000000:3C:00.0",uuid=""\} 2'
	is "$(checked)" "2 not_started too_few"
	await $name acknowledge # the timer may hold the lock for long on an emulator
	is "$(checked)" "2 too_few"

	step "the card is back, and the node returns to service"
	scenario
	run_cycle
	is "$(value nvidia_health_)" 0.000
	from_manual resume
	is "$(nodes_of_job -w rig --gres=gpu:2)" rig

	$name events
	history=" $(events) "
	for event in xid:79 {start,end}:{xid,too_few,not_started}; do
		grep -qF " $event " <<<"$history"
	done
	is "$($name events --format=json | jq -r 'select(.event == "xid") | "\(.serial) \(.users[0].workload) \(.line[:33])"')" \
		"1650000000001 trainer.service NVRM: Xid (PCI:0000:3c:00): 79, p"
	exit 0
fi

step "install"
install_driver
systemd-run -q --unit=trainer sleep 1d
scenario "process compute $(systemctl show --value -p MainPID trainer) 1024"
(cd /share/dist && from_manual install)
flags --backend.timeout=60s # no deadline may depend on the emulator's speed
cycle_until serves 'nvidia_health_status\{minor="1",.* 0$'
serves 'gpu_textfile_collector_success\{collector="health"\} 1'
is "$(checked)" 0

step "set up three nodes"
configure_slurm
printf 'NodeName=%s NodeAddr=127.0.0.1 Port=%d\n' cpu 7001 bare 7002 >>/etc/slurm/slurm.conf
sed 's/^HealthCheckInterval=.*/HealthCheckInterval=20/' /share/manual/slurm.conf >>/etc/slurm/slurm.conf
sed -i 's/^SlurmdDebug=.*/SlurmdDebug=debug2/' /etc/slurm/slurm.conf # to log each health check
add_node cpu
add_node bare
on bare rm -r /usr/bin/$name /usr/share/$name
from_manual expected-gpus
on cpu sh /share/manual/expected-gpus
grep -q expected-gpus=2 /etc/default/$name
is "$(checked on cpu)" 3
for block in scripts job-check; do
	from_manual $block
	on cpu sh -e /share/manual/$block
	on bare sh -e /share/manual/$block
done
start_slurm
start_node cpu
start_node bare

step "a job runs on all three"
is "$(nodes_of_job -N 3)" "bare cpu rig"
for node in rig cpu bare; do
	await node_is idle $node
done

step "NRPE"
cp /share/manual/nrpe.cfg /etc/nagios/nrpe.d/gpus.cfg
systemctl start nagios-nrpe-server
host=127.0.0.1 await from_manual check_nrpe
grep '^0 OK: 2 GPUs are fit for work' <<<"$(nagios)"

step "a GPU falls off the bus"
kernel_says 9 'NVRM: Xid (PCI:0000:3c:00): 79, pid=0, GPU has fallen off the bus. '
cycle_until serves 'nvidia_health_problem\{action="reboot",minor="1",.*problem="xid"'
is "$(checked)" "2 xid"
grep '^2 CRITICAL: GPU 1 (00000000:3C:00.0) xid (reboot)' <<<"$(nagios)"
is "$(runuser -u user1 -- $name events 2>&1 | grep -c 'run as root' || true)" 1
is "$(runuser -u user1 -- $name acknowledge 2>&1 | grep -c 'run as root' || true)" 1

step "its node drains, and the others never have"
await node_is drained
is "$(reason)" "CRITICAL: GPU 1 (00000000:3C:00.0) xid (reboot)"
await had_two_health_checks cpu
await had_two_health_checks bare
node_is idle cpu
node_is idle bare
is "$(grep -ciE '(cpu|bare).*drain' /var/log/slurmctld.log || true)" 0
systemctl stop slurmd slurmd-cpu slurmd-bare # first, or their health checks wait for the controller
systemctl stop slurmctld

scenario 'absent 1'
cycle_until serves 'nvidia_health_problem.*minor="1",.*problem="gpu_down"'
serves 'nvidia_board_info\{minor="1",.*serial="1650000000001"'

# At the next boot, node_exporter starts before the first cycle, and notes the files that it finds.
touch /var/lib/prometheus/node-exporter/other.prom
mkdir /etc/systemd/system/prometheus-node-exporter.service.d
cat >/etc/systemd/system/prometheus-node-exporter.service.d/note.conf <<UNIT
[Unit]
Before=$name.service
[Service]
ExecStartPre=+sh -c 'ls /var/lib/prometheus/node-exporter >/run/found-by-node-exporter'
UNIT
restart
