#!/bin/bash
# In the VM: jobs under slurmctld and slurmd, with the packaged timer and hooks.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/cluster.sh
. /share/cluster.sh
trap '[ $BASH_SUBSHELL != 0 ] || { explain; scrape | grep ^nvidia_allocation; $name doctor; slurm_logs; }' ERR

# holdings JOB prints the minors that the job holds, each with its source, account and part.
holdings() {
	scrape | sed -nE "s/^nvidia_allocation_ratio\{account=\"(.*)\",gpu_instance=\"\",minor=\"(.)\",namespace=\"\",source=\"(.*)\",user=\"user1\",workload=\"$1\",workload_kind=\"slurm_job\"\} /\2:\3:\1:/p" | xargs
}
holds() { [ "$(holdings "$1")" = "$2" ]; }
idle() { echo "nvidia_allocation_idle_seconds.*minor=\"$2\".*workload=\"$1\""; }
allocated() { echo "nvidia_tenant_allocated_gpu_seconds_total\{account=\"$1\""; }

# A job that runs this says which GPUs its cgroup lets it open. Without a driver, those fail with ENXIO.
# shellcheck disable=SC2016 # the job expands it
tell='for n in 0 1 2 3; do [ -r /dev/nvidia$n ] && echo $n; done >gpus.$SLURM_JOB_ID; echo $$ >pid.$SLURM_JOB_ID; exec sleep 1d'
pid_of() { await test -s "/home/user1/pid.$1" && cat "/home/user1/pid.$1"; }

# timed JOB ACCOUNT GPUS compares our time for a job with Slurm's.
timed() {
	local ours slurms
	ours=$(value "$(allocated "$2")")
	slurms=$(($(date -d "$(field "$1" EndTime)" +%s) - $(date -d "$(field "$1" StartTime)" +%s)))
	echo "job $1: $ours GPU seconds on $3 GPUs; Slurm says $slurms s"
}

step "install"
install_driver
dpkg -i /share/dist/*_amd64.deb
configure_slurm
start_slurm

step "without hooks, a job holds a GPU from its first process until its cgroup goes"
job=$(submit none --gres=gpu:1 --wrap="$tell")
scenario '[gpu 2]' "process compute $(pid_of "$job") 1024"
await holds "$job" 2:process::1
scenario
await exceeds "$(idle "$job" 2)" 0
scancel "$job"
await holds "$job" ""

step "turn the hooks on, as the guide says"
install -D /usr/share/$name/slurm/prolog /etc/slurm/prolog.d/$name
install -D /usr/share/$name/slurm/epilog /etc/slurm/epilog.d/$name
printf '%s\n' 'Prolog=/etc/slurm/prolog.d/*' 'Epilog=/etc/slurm/epilog.d/*' PrologFlags=Contain >>/etc/slurm/slurm.conf
systemctl restart slurmctld slurmd
await node_is idle

step "a batch job gets two GPUs and works on one, beside an idle salloc"
batch=$(submit physics --gres=gpu:2 --wrap="$tell")
pid=$(pid_of "$batch")
is "$(xargs <"/home/user1/gpus.$batch")" "2 3"
scenario '[gpu 3]' "process compute $pid 1024" "sample $pid 90 30"
runuser -u user1 -- salloc --no-shell --account=biology --gres=gpu:1
waiting=$(squeue -h -o %i -A biology)
await holds "$batch" "2:hook:physics:1 3:hook:physics:1"
await holds "$waiting" 0:hook:biology:1
await serves "$(idle "$batch" 3).* 0$"
await exceeds "$(idle "$batch" 2)" 0
await exceeds "$(idle "$waiting" 0)" 0

step "a job of 6 s"
short=$(submit chemistry --gres=gpu:1 --wrap='sleep 6')
await over "$short"
$name doctor | tee /tmp/doctor || true

step "their times are Slurm's"
scenario
scancel "$batch" "$waiting"
await node_is idle
cycles 2
is "$(scrape | grep -c ^nvidia_allocation_ || true)" 0
timed "$batch" physics 2
timed "$waiting" biology 1
timed "$short" chemistry 1
slurm_logs

step "shards"
sed -i 's/Gres=gpu:4/&,shard:16/' /etc/slurm/slurm.conf
systemctl restart slurmctld slurmd
await node_is idle
printf '%s\n' '#!/bin/sh' 'env >/tmp/prolog.env' >/etc/slurm/prolog.d/env; chmod +x /etc/slurm/prolog.d/env
job=$(submit geology --gres=shard:1 --wrap="$tell")
pid_of "$job"
cat /tmp/prolog.env
time scontrol -d show job "$job"
cycles 2
holdings "$job"
$name doctor || true
journal
