#!/bin/bash
# In the VM: a GPU dies under the packaged timer, drains its Slurm node, and stays dead after a reboot.
# shellcheck disable=SC2329 # await calls them
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/cluster.sh
. /share/cluster.sh
trap '[ $BASH_SUBSHELL != 0 ] || { explain; scrape | grep ^nvidia_health; $name check; $name events; jq .xid,.health /run/$name/state.json; slurm_logs; }' ERR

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
	echo $status "$(jq -r '.problems[].problem' <<<"$answer")" | xargs
}

events() { $name events --format=json | jq -r '"\(.event):\(.problem // .xid)"' | xargs; }

if [ "$(boot_number)" = 2 ]; then
	step "after the reboot the Xid has ended, and the card is missed"
	await serves 'nvidia_health_problem.*problem="too_few",severity="warning"'
	is "$(checked)" "1 too_few"
	grep 'serial 1650000000001 at 00000000:3C:00.0' <<<"$($name check || true)"

	step "the driver says why"
	kernel_says 10 'NVRM: GPU 0000:3c:00.0: RmInitAdapter failed! (0x11:0x22:333) '
	await serves 'nvidia_health_status\{minor="",pci_bus_id="00000000:3C:00.0",uuid=""\} 2'
	is "$(checked)" "2 not_started too_few"

	step "acknowledge"
	await $name acknowledge # the timer may hold the lock for long on an emulator
	is "$(checked)" 0
	cycles 2
	is "$(value nvidia_health_)" 0.000
	$name events
	is "$(events)" "xid:79 start:xid start:gpu_down end:xid end:gpu_down start:too_few start:not_started end:too_few end:not_started"
	is "$($name events --format=json | jq -r 'select(.xid) | "\(.serial) \(.users[0].workload) \(.line[:33])"')" \
		"1650000000001 trainer.service NVRM: Xid (PCI:0000:3c:00): 79, p"
	exit 0
fi

step "install"
install_driver
systemd-run -q --unit=trainer sleep 1d
scenario "process compute $(systemctl show --value -p MainPID trainer) 1024"
dpkg -i /share/dist/*_amd64.deb
flags --backend.timeout=60s # no deadline may depend on the emulator's speed
await serves 'nvidia_health_status\{minor="1",.* 0$'
serves 'gpu_textfile_collector_success\{collector="health"\} 1'
is "$(checked)" 0

configure_slurm
install /share/gpu-health /etc/slurm/gpu-health
printf '%s\n' HealthCheckProgram=/etc/slurm/gpu-health HealthCheckInterval=10 >>/etc/slurm/slurm.conf
start_slurm

step "a GPU falls off the bus"
kernel_says 9 'NVRM: Xid (PCI:0000:3c:00): 79, pid=0, GPU has fallen off the bus. '
await serves 'nvidia_health_problem\{action="reboot",minor="1",.*problem="xid"'
is "$(checked)" "2 xid"
is "$(checked runuser -u user1 --)" "2 xid"
is "$(runuser -u user1 -- $name events 2>&1 | grep -c 'run as root' || true)" 1
is "$(runuser -u user1 -- $name acknowledge 2>&1 | grep -c 'run as root' || true)" 1

step "the script from the docs drains the node"
await node_is drained
is "$(sinfo -h -R -o %200E | xargs)" "CRITICAL: GPU 1 (00000000:3C:00.0) xid (reboot)"
systemctl stop slurmd slurmctld

scenario 'absent 1'
await serves 'nvidia_health_problem.*minor="1",.*problem="gpu_down"'
serves 'nvidia_board_info\{minor="1",.*serial="1650000000001"'
restart
