#!/bin/bash
# In the VM: the image under a real kubelet, in the pods that the chart renders.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh
# shellcheck source=e2e/vm/kubelet.sh
. /share/kubelet.sh

energy='nvidia_tenant_energy_joules_total'
named='my_gpu_process_active\{container="worker",.*namespace="ml-team",.*pod="train-rig",.* 1$'
folder=/var/lib/prometheus/node-exporter

journal() {
	journalctl -q -o cat -u kubelet | grep -E '^[EW]' | grep -v nodeIP | tail -20
	tail -n 20 /var/log/pods/monitoring_*/*/*.log
	status
}
status() { fetch http://127.0.0.1:10255/pods | jq -c '.items[] | select(.metadata.namespace == "monitoring") | .status.containerStatuses[0]'; }
ready() { [ "$(status | jq .ready)" = true ]; }
probed() { fetch http://127.0.0.1:10255/metrics/probes | grep -E "^prober_probe_total.*probe_type=\"$1\",result=\"successful\"" >/dev/null; }
collector() { pgrep -o -f '^/usr/bin/gpu-textfile-collector --interval'; }
gone() { ! collector >/dev/null; }
deploy() { cp "/share/$1.yaml" /etc/kubernetes/new.yaml && mv /etc/kubernetes/new.yaml /etc/kubernetes/pods/collector.yaml; }
undeploy() { rm /etc/kubernetes/pods/collector.yaml && await gone; }

# What node_exporter serves is guest.sh's scrape. The first pod serves its own.
via_node_exporter=$(declare -f scrape)
scrape() { fetch http://127.0.0.1:9445/metrics || true; }

step "without a driver, the pod is ready and alive"
ctr -n k8s.io images import /share/image.tar
deploy http
offer nvidia.com/gpu GPU-00000000-0000-4000-8000-000000000001
add_pod ml-team train 4242 "nvidia.com/gpu: 1"
await ready
await probed Liveness
serves 'nvidia_up 0'

step "it finds the driver that the GPU Operator mounts later, and names the pod on a GPU"
await pod_pid 4242
scenario "process compute $(pod_pid 4242) 1024"
mkdir -p /run/nvidia/driver && mount -t tmpfs -o mode=755 driver /run/nvidia/driver
install -D -t /run/nvidia/driver/usr/lib/x86_64-linux-gnu /share/libnvidia-ml.so.1
await serves "$named"
grows $energy 1
is "$(scrape | grep '^gpu_textfile_collector_success.* 0$' || true)" ""
is "$(scrape | grep -oE '^DCGM_\w+' | sort -u)" DCGM_FI_DEV_GPU_TEMP
await serves 'DCGM_FI_DEV_GPU_TEMP\{Hostname="rig",.*container="worker",.*gpu="1",.*namespace="ml-team",.*pod="train-rig"\} 59$'
container=$(status | jq -r '.containerID | ltrimstr("containerd://")')
in_pod() { ctr -n k8s.io task exec --exec-id "$1" "$container" $name "$@" --path.rootfs=/host; }
in_pod doctor --web.listen-address=:9445
in_pod status | grep train-rig

step "a driver that fails restarts nothing"
scenario '[driver]' 'fault nvmlInit_v2 9'
await serves 'nvidia_error.*driver_not_loaded'
curl -fs http://127.0.0.1:9445/-/ready http://127.0.0.1:9445/-/healthy
is "$(status | jq -c '[.ready, .restartCount]')" "[true,0]"

step "a new pod goes on from the counters of the old one"
scenario
await serves 'nvidia_up 1'
cycles 2
before=$(value $energy)
exceeds $energy 0
undeploy
deploy http
await serves 'nvidia_up 1'
is "$(value $energy)" "$before"
undeploy

step "without privileges, it names the pod in node_exporter's folder, and opens no port"
eval "$via_node_exporter"
rm -r /run/gpu-textfile-collector # where the name is remembered
chown prometheus: $folder
scenario "process compute $(pod_pid 4242) 1024"
deploy textfile
await serves "$named"
grows $energy 1
is "$(scrape | grep '^gpu_textfile_collector_success.* 0$' || true)" ""
await serves 'nvidia_allocation_ratio.*namespace="ml-team".*workload="train-rig".* 1$'
is "$(awk '/^(CapEff|NoNewPrivs|Seccomp):/ { print $2 }' "/proc/$(collector)/status" | xargs)" "0000000000000002 1 2"
is "$(ss -Hltnp | grep gpu-textfile || true)" ""

step "its file goes with it"
undeploy
is "$(scrape | grep -c '^nvidia_' || true)" 0
