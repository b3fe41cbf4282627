#!/bin/bash
# In the VM: what a real kubelet grants to pods, as the packaged timer publishes it.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/kubelet.sh
. /share/kubelet.sh

details() {
	scrape | grep -E '^(nvidia_allocation|metagpu_device_shares)'
	$name doctor
	jq -c .pods /run/$name/state.json
	cat $checkpoint
	find /sys/fs/cgroup/kubepods* /var/log/pods -maxdepth 2 -type d
	journalctl -q -o cat -u kubelet -u 'run-*' | tail -40
}
trap '[ $BASH_SUBSHELL != 0 ] || { explain; details; }' ERR

# holdings prints each pod with the minor and the part that it holds.
holdings() {
	scrape | sed -nE 's/^nvidia_allocation_ratio\{account="",gpu_instance="",minor="(.)",namespace="ml-team",source="kubelet",user="",workload="(.*)-rig",workload_kind="pod"\} /\2:\1:/p' | xargs
}
hold() { [ "$(holdings)" = "$1" ]; }
idle='nvidia_allocation_idle_seconds.*workload="notebook-rig".*'
uid_of() { basename /var/log/pods/ml-team_"$1"-rig_* | cut -d_ -f3; }
listed() { [ "$(jq .pods.kubelet.listed /run/$name/state.json)" = "$1" ]; }

step "one plugin offers GPU 0 whole, and another GPU 1 in four time slices"
install_driver
dpkg -i /share/dist/*_amd64.deb
gpu=GPU-00000000-0000-4000-8000-00000000000
offer nvidia.com/gpu ${gpu}0
offer nvidia.com/gpu.shared ${gpu}1::{0,1,2,3}

step "pods that run nothing on their GPUs show, and an init container's share counts once"
add_pod ml-team notebook 4242 "nvidia.com/gpu: 1"
add_pod ml-team serve 4343 "nvidia.com/gpu.shared: 2" "nvidia.com/gpu.shared: 1"
await pod_pid 4242
await pod_pid 4343
cycle_until hold "notebook:0:1 serve:1:0.5"
cycle_until exceeds "$idle" 0
serves 'metagpu_device_shares.* 4$'

step "work ends the idle time"
scenario "[gpu 0]" "process compute $(pod_pid 4242) 2048" "sample $(pod_pid 4242) 90 10"
cycle_until serves "$idle 0$"

step "the process has its pod's names, and its namespace the energy"
id=$(ctr -n k8s.io containers list -q 'labels."io.kubernetes.container.name"==worker,labels."io.kubernetes.pod.name"==notebook-rig')
labels="container=\"worker\",container_id=\"$id\",gpu=\"0\",namespace=\"ml-team\",pid=\"$(pod_pid 4242)\",pod=\"notebook-rig\",pod_uid=\"$(uid_of notebook)\",process_name=\"busybox\""
cycle_until serves my_gpu_process_active
is "$(scrape | grep ^my_gpu_process_active)" "my_gpu_process_active{$labels} 1"
cycle_until exceeds 'nvidia_tenant_energy_joules_total\{namespace="ml-team"' 0
scenario

step "from its sandbox, the timer gets kubelet's list of pods for DRA claims"
rm /var/lib/kubelet/dra_manager_state # it says that there are none, which spares the call
cycle_until listed 2

step "a deleted pod goes, though the checkpoint still has it"
uid=$(uid_of notebook)
delete_pod notebook
cycle_until hold "serve:1:0.5"
grep -q "$uid" $checkpoint

step "a pod keeps its GPU while kubelet is down"
systemctl stop kubelet
run_cycle
hold "serve:1:0.5"
serves 'gpu_textfile_collector_success\{collector="allocation"\} 1'
$name doctor >/tmp/doctor || cat /tmp/doctor
grep "pods that hold a GPU: 1" /tmp/doctor
