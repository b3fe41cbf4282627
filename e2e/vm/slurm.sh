#!/bin/bash
# In the VM: jobs under slurmctld and slurmd, with the packaged timer and hooks.
# shellcheck disable=SC2329 # await calls them
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/cluster.sh
. /share/cluster.sh
trap '[ $BASH_SUBSHELL != 0 ] || { set +e; explain; scrape | grep ^nvidia_allocation; $name doctor; slurm_logs; exit 1; }' ERR

# holdings JOB prints the minors that the job holds, each with its source, account and part.
holdings() {
	scrape | sed -nE "s/^nvidia_allocation_ratio\{account=\"(.*)\",gpu_instance=\"\",minor=\"(.)\",namespace=\"\",source=\"(.*)\",user=\"user1\",workload=\"$1\",workload_kind=\"slurm_job\"\} /\2:\3:\1:/p" | xargs
}
holds() { [ "$(holdings "$1")" = "$2" ]; }
idle() { echo "nvidia_allocation_idle_seconds.*minor=\"$2\".*workload=\"$1\""; }
allocated() { echo "nvidia_tenant_allocated_gpu_seconds_total\{account=\"$1\""; }

# A job that runs this says which GPUs its cgroup lets it open.
# shellcheck disable=SC2016 # the job expands it
tell='for n in 0 1 2 3; do [ -r /dev/nvidia$n ] && echo $n; done >gpus.$SLURM_JOB_ID; echo $$ >pid.$SLURM_JOB_ID; exec sleep 1d'
pid_of() { await test -s "/home/user1/pid.$1" && cat "/home/user1/pid.$1"; }

# cancel JOB returns once the job's epilog has ended, which must not have drained the node.
cancel() {
	scancel "$1"
	await over "$1"
	echo "after job $1 the node is $(sinfo -h -o %T)"
	is "$(reason)" ""
}

# logged PATTERN prints when slurmctld first logged it, in seconds since 1970.
logged() { date -d "$(grep -m1 -E "$1" /var/log/slurmctld.log | grep -oP '^\[\K[^]]*')" +%s.%N; }

# timed JOB ACCOUNT GPUS compares our time for a job with Slurm's. It may be off by 1 s, and by
# the time that the emulated slurmd took to get to the job's prolog and epilog.
timed() {
	awk -v job="$1" -v ours="$(value "$(allocated "$2")")" -v gpus="$3" -v runtime="$(field "$1" RunTime)" \
		-v start="$(logged "(Allocate|allocate_resources) JobId=$1 ")" -v end="$(logged "(job_complete:|KILL_JOB) JobId=$1 ")" \
		-v prolog="$(head -1 "/tmp/prolog_slurmd.$1")" -v epilog="$(head -1 "/tmp/epilog_slurmd.$1")" 'BEGIN {
		off = ours / gpus - (end - start)
		late = prolog - start + epilog - end
		printf "job %d: %.2f s; Slurm says %.2f s (%s), and its hooks ran %.2f s apart, %.2f s late\n", job, ours / gpus, end - start, runtime, epilog - prolog, late
		exit off > 1 + late || -off > 1 + late
	}'
}

# billed JOB prints the account and user of a job that has allocated time and energy in the records.
billed() {
	$name usage --by=workload,account,user --format=json |
		jq -r --arg job "$1" '.[] | select(.workload == $job and .allocated_gpu_seconds > 0 and .energy_joules > 0) | "\(.account) \(.user)"'
}
bill() { $name usage --workload="$1" --by=workload --format=csv; }
# finish ACCOUNT FLAG runs a job to the end of its epilog, and notes its id and its bill.
finish() {
	job=$(submit "$@" --wrap="$tell")
	scenario '[gpu 2]' "process compute $(pid_of "$job") 1024"
	cycle_until exceeds "nvidia_workload_energy_joules_total.*workload=\"$job\"" 0
	held=$(holdings "$job")
	echo "job $job holds $held"
	scenario
	cancel "$job"
	run_cycle
	is "$(billed "$job")" "$1 user1"
	echo "$job" >"/share/$1.job"
	bill "$job" >"/share/$1.bill"
}
kept() { is "$(bill "$(cat "/share/$1.job")")" "$(cat "/share/$1.bill")"; }
synced_at() { jq .usage.synced_at /run/$name/state.json; }
synced_after() { [ "$(synced_at)" != "$1" ]; }

ln -s nvidia2 /dev/new0
ln -s nvidia3 /dev/new1

case $(boot_number) in
2)
	step "after a reboot, the earlier job is in usage, and so is a new one with a shard"
	start_slurm
	kept history
	finish music --gres=shard:1
	# The hook waits under 2 s for scontrol, which a busy emulator may miss. It must say so then.
	[ "$held" = 2:hook:music:0.25 ] || grep 'scontrol did not answer in time' <<<"$(journal)"
	cycle_until synced_after "$(synced_at)" # the collector's own sync, at most 40 s away
	power_cut
	;;
3)
	step "after a power cut, both are there, also once the new boot has filed them"
	kept history
	kept music
	run_cycle
	kept history
	kept music
	grep -q '"account":"music","cluster":"rig","partition":"all"' /var/lib/$name/usage/????-??.jsonl
	$name usage
	exit 0
	;;
esac

step "install"
install_driver
dpkg -i /share/dist/*_amd64.deb
configure_slurm
# Slurm numbers by the order of the types in slurm.conf, and follows links.
sed -i 's/Gres=gpu:2/Gres=gpu:new:2,gpu:old:2/' /etc/slurm/slurm.conf
printf '%s\n' 'Name=gpu Type=old File=/dev/nvidia[0-1]' 'Name=gpu Type=new File=/dev/new[0-1]' >/etc/slurm/gres.conf
start_slurm

step "without hooks, a job holds a GPU from its first process until its cgroup goes"
job=$(submit none --gres=gpu:1 --wrap="$tell")
scenario '[gpu 2]' "process compute $(pid_of "$job") 1024"
cycle_until holds "$job" 2:process::1
scenario
cycle_until exceeds "$(idle "$job" 2)" 0
scancel "$job"
cycle_until holds "$job" ""

step "turn the hooks on, as the guide says"
from_manual scripts
# shellcheck disable=SC2016 # the script expands it
printf '%s\n' '#!/bin/sh' '/bin/date +%s.%N >>/tmp/$SLURM_SCRIPT_CONTEXT.$SLURM_JOB_ID' >/tmp/clock
for script in /etc/slurm/{prolog,epilog}.d/{a,z}; do # on both sides of ours, whatever the order
	install /tmp/clock "$script"
done
grep -v ^HealthCheck /share/manual/slurm.conf >>/etc/slurm/slurm.conf
systemctl restart slurmctld slurmd
await node_is idle

step "a batch job gets two GPUs and works on one, beside an idle salloc"
batch=$(submit physics --gres=gpu:2 --wrap="$tell")
pid=$(pid_of "$batch")
is "$(xargs <"/home/user1/gpus.$batch")" "2 3"
scenario '[gpu 3]' "process compute $pid 1024" "sample $pid 90 30"
runuser -u user1 -- salloc --no-shell --account=biology --gres=gpu:1
waiting=$(squeue -h -o %i -A biology)
cycle_until holds "$batch" "2:hook:physics:1 3:hook:physics:1"
cycle_until holds "$waiting" 0:hook:biology:1
cycle_until serves "$(idle "$batch" 3).* 0$"
cycle_until exceeds "$(idle "$batch" 2)" 0
cycle_until exceeds "$(idle "$waiting" 0)" 0

step "a job of 6 s"
short=$(submit chemistry --gres=gpu:1 --wrap='sleep 6')
await over "$short"
$name doctor >/tmp/doctor || true # a slow VM is a problem to it
grep -q 'by gres.conf: 0 is /dev/nvidia2, 1 is /dev/nvidia3, 2 is /dev/nvidia0' /tmp/doctor

step "their times are Slurm's"
scenario
kill "$pid"
await over "$batch"
cancel "$waiting"
run_cycle
is "$(scrape | grep -c ^nvidia_allocation_ || true)" 0
is "$(journal | grep -c 'Slurm job' || true)" 0
timed "$batch" physics 2
timed "$waiting" biology 1
timed "$short" chemistry 1

step "a job keeps its account and its unused GPU over a downgrade to 0.2.0, and the upgrade from it"
job=$(submit geology --gres=gpu:2 --wrap="$tell")
scenario '[gpu 3]' "process compute $(pid_of "$job") 1024" '[driver]' 'allow_overlap 1' # 0.2.0 overlaps its calls
cycle_until holds "$job" "2:hook:geology:1 3:hook:geology:1"
dpkg -i /share/earlier/*_amd64.deb
cycle_until serves 'gpu_textfile_build_info.*version="0\.0\.0\+'
echo "under 0.2.0 it holds $(holdings "$job")"
dpkg -i /share/dist/*_amd64.deb
cycle_until serves 'gpu_textfile_build_info.*version="(0\.)?[1-9]'
holds "$job" "2:hook:geology:1 3:hook:geology:1"
is "$(units)" "active enabled inactive disabled"
scenario
cancel "$job"

step "the owner of a job, and nobody else, can read its summary"
from_manual summaries
finish history --gres=gpu:1
runuser -u user1 -- cat "/var/spool/gpu-summaries/$job.rig.txt" | tee /tmp/summary
grep -q "^GPU usage of slurm_job $job, user user1, account history" /tmp/summary
is "$(stat -c '%U %a' "/var/spool/gpu-summaries/$job.rig.txt")" "user1 400"
is "$(runuser -u user1 -- $name usage 2>&1 | grep -c 'run as root' || true)" 1

sed -i 's/gpu:old:2/&,shard:16/' /etc/slurm/slurm.conf
restart
