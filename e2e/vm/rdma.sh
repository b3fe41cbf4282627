# shellcheck shell=bash
# shellcheck disable=SC2154 # guest.sh sets name
# In the VM, with the timer running: a port of the kernel's software RoCE device goes down and up.

# ahead MINUTES ARG... runs the program with its clocks ahead, which spares the test the minutes
# that the rules wait. It has its own state, so the timer is not affected.
ahead() {
	unshare --fork --time --boottime=$(($1 * 60)) --monotonic=$(($1 * 60)) \
		"$name" "${@:2}" --state.directory=/tmp/rdma --backend.timeout=60s
}

# port_after MINUTES [FLAG] runs a cycle, and prints whether the port is expected, and the problems.
port_after() {
	ahead "$1" --output.stdout "${@:2}" | sed -nE '
		s/^nvidia_rdma_port_expected\{device="rxe0",.*port="1"\} /expected:/p
		s/^nvidia_health_problem\{.*problem="(\w+)",severity="(\w+)".*/\1:\2/p' | sort | xargs
}

port_is() { grep -q "$1" /sys/class/infiniband/rxe0/ports/1/state; }

step "from its sandbox, the timer finds a software RoCE port"
modprobe -a rdma_rxe dummy
ip link add roce0 up type dummy
rdma link add rxe0 type rxe netdev roce0
await port_is ACTIVE
cycle_until serves 'nvidia_rdma_port_expected\{device="rxe0",.* 0$'
serves 'gpu_textfile_collector_success\{collector="rdma"\} 1'

step "the port is expected once it has been active for 5 minutes"
is "$(port_after 10)" expected:0
for minute in 11 12 13 14; do
	port_after $minute >/dev/null
done
is "$(port_after 15)" expected:1

step "down for a minute, it is a warning, or critical where the site expects it"
ip link set roce0 down
await port_is DOWN
is "$(port_after 16)" expected:1
is "$(port_after 17)" "expected:1 rdma_port_down:warning"
ahead 17 check | tee /tmp/check || true
grep -q '^WARNING: .*rxe0' /tmp/check
ahead 17 check --critical-only
port_after 18 --health.expected-rdma-ports=1 | grep -F rdma_port_down:critical

step "the problem ends when the link is back"
ip link set roce0 up
await port_is ACTIVE
is "$(port_after 19)" expected:1
ahead 19 check
