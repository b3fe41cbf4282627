# shellcheck shell=bash
# Shared by the scripts that run inside the VM. The first command that fails ends the test.
set -Eeuo pipefail
[ "$(cat /etc/hostname)" = rig ] && [ -e /share/test.sh ] || exit 99 # never on a real host

name=gpu-textfile-collector
trap '[ $BASH_SUBSHELL != 0 ] || explain' ERR

explain() {
	echo "FAILED at ${BASH_SOURCE[*]:1}, lines ${BASH_LINENO[*]}"
	journal
	scrape | grep -E '^(nvidia_(up|error|xid_errors|tenant)|my_gpu_process_(active|info))'
}

# booted prints the seconds since boot, which unlike $SECONDS do not follow the date.
booted() { cut -d. -f1 /proc/uptime; }

step() { echo "[$(booted) s] $*"; }

# boot_number is 1, and rises each time that the script starts over after restart or power_cut.
boot_number() { wc -l </share/boots; }

restart() {
	touch /share/expect-boot
	exit 0
}

# power_cut loses all that is not on the disk yet.
power_cut() {
	touch /share/expect-boot && sync -f /share
	echo b >/proc/sysrq-trigger
	sleep infinity
}

# is GOT WANT
is() {
	[ "$1" = "$2" ] || { echo "got '$1', want '$2'" && false; }
}

# await COMMAND... tries until it succeeds. The limit only bounds a test that has failed.
await() {
	local limit=$(($(booted) + 480))
	until "$@"; do
		[ "$(booted)" -lt $limit ] || { echo "gave up on: $*" && return 1; }
		sleep 1
	done
}

# run_cycle has the timer's service run now. A test that waited for the timer would idle for up to 10 s.
run_cycle() { systemctl start $name.service; }

cycle_and() { run_cycle && "$@"; }

# cycle_until COMMAND... is await for something that a cycle of the timer's service brings about.
cycle_until() { "$@" || await cycle_and "$@"; }

# from_manual NAME runs a block of commands that the test has taken from the manual.
from_manual() { sh -e "/share/manual/$1"; }

# scenario LINE... replaces what the fake driver shows: two H100s that draw 300 W, and the lines.
scenario() {
	{ cat /share/scenario && printf '%s\n' "$@"; } >/etc/fake-gpu-scenario.new
	mv /etc/fake-gpu-scenario.new /etc/fake-gpu-scenario
}

install_driver() {
	cp /share/libnvidia-ml.so.1 /share/libdcgm.so.4 /usr/lib/x86_64-linux-gnu/
	cp /share/scenario /etc/fake-gpu-scenario
}

flags() { echo "ARGS=\"$*\"" >/etc/default/$name; }

# fetch URL is what tests poll with. Under emulation, curl takes a good part of a second to start.
fetch() { busybox wget -qO- "$1" 2>/dev/null; }

scrape() { fetch 'http://127.0.0.1:9100/metrics?collect[]=textfile' || true; }

# serves PATTERN reports whether node_exporter has a line that starts so.
serves() { grep -qE "^$1" <<<"$(scrape)"; }

# value PATTERN prints the sum of those series.
value() { scrape | grep -E "^$1" | awk '{ sum += $NF } END { printf "%.3f\n", sum }'; }

exceeds() { awk -v a="$(value "$1")" -v b="$2" 'BEGIN { exit !(a > b) }'; }

# grows PATTERN N returns once the sum of those series has risen that many times.
grows() {
	for _ in $(seq "$2"); do
		await exceeds "$1" "$(value "$1")"
	done
}

# cycles N returns once node_exporter has served that many new files.
cycles() { grows gpu_textfile_last_run "$1"; }

# units prints whether the timer, and then the daemon, is active and enabled.
units() {
	for unit in $name.timer $name-daemon.service; do
		systemctl is-active "$unit" || true
		systemctl is-enabled "$unit" || true
	done | xargs
}

# journal prints all that the services, and systemd about them, have logged.
journal() {
	journalctl --sync
	journalctl -q -o cat -u $name.service -u $name-daemon.service
}

nothing_is_left() {
	is "$(find /etc /usr /var /run -xdev \( -iname '*gpu?textfile*' -o -name '.gpu_textfile*' \) ! -path '/run/systemd/*')" ""
	is "$(systemctl list-units --all --no-legend "$name*")" ""
	is "$(pgrep -a gpu-textfile || true)" ""
	is "$(scrape | grep -c nvidia_ || true)" 0
	serves 'node_textfile_scrape_error 0'
}
