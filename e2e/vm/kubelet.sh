# shellcheck shell=bash
# In the VM, after guest.sh: starts containerd and a standalone kubelet, and defines what fills it.

mkdir -p /tmp/image /etc/containerd /etc/kubernetes/pods
cd /tmp/image || exit
tar -C /bin -cf layer.tar busybox
cat >config.json <<JSON
{"architecture": "amd64", "os": "linux", "config": {"Entrypoint": ["/busybox", "sleep"], "Cmd": ["86400"]},
 "rootfs": {"type": "layers", "diff_ids": ["sha256:$(sha256sum <layer.tar | cut -d' ' -f1)"]}}
JSON
echo '[{"Config": "config.json", "RepoTags": ["localhost/sleep:1"], "Layers": ["layer.tar"]}]' >manifest.json
tar -cf ../image.tar manifest.json config.json layer.tar

cat >/etc/containerd/config.toml <<'TOML'
version = 2
[plugins."io.containerd.grpc.v1.cri"]
sandbox_image = "localhost/sleep:1"
[plugins."io.containerd.grpc.v1.cri".containerd.runtimes.runc]
runtime_type = "io.containerd.runc.v2"
options = { SystemdCgroup = true }
TOML
cat >/etc/kubernetes/kubelet.yaml <<'YAML'
apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
staticPodPath: /etc/kubernetes/pods
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
cgroupDriver: systemd
resolvConf: ""
enableServer: false
address: 127.0.0.1
readOnlyPort: 10255
makeIPTablesUtilChains: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML

systemctl start containerd
ctr -n k8s.io images import /tmp/image.tar
systemd-run -q --unit=kubelet kubelet --config=/etc/kubernetes/kubelet.yaml --node-ip=127.0.0.1

checkpoint=/var/lib/kubelet/device-plugins/kubelet_internal_checkpoint

# offer RESOURCE ID... starts a device plugin, and returns once kubelet has its devices.
offer() {
	systemd-run -q -p Restart=always -p RestartSec=2 -p StartLimitIntervalSec=0 /share/deviceplugin "$@"
	await grep -qsF "$2" $checkpoint
}

# add_pod NAMESPACE NAME SECONDS [LIMITS [INIT_LIMITS]] adds the pod NAME-rig, whose container
# "worker" sleeps that long. The limits are as in "nvidia.com/gpu: 1".
add_pod() {
	local common='image: "localhost/sleep:1", imagePullPolicy: Never' init=
	[ -z "${5:-}" ] || init="{name: setup, $common, args: ['0'], resources: {limits: {$5}}}"
	cat >/tmp/pod.yaml <<YAML
apiVersion: v1
kind: Pod
metadata: {name: $2, namespace: $1}
spec:
  hostNetwork: true
  restartPolicy: Never
  terminationGracePeriodSeconds: 1
  initContainers: [$init]
  containers: [{name: worker, $common, args: ["$3"], resources: {limits: {${4:-}}}}]
YAML
	mv /tmp/pod.yaml "/etc/kubernetes/pods/$2.yaml"
}

delete_pod() { rm "/etc/kubernetes/pods/$1.yaml"; }

# pod_pid SECONDS prints the process of the pod that sleeps so long.
pod_pid() { pgrep -f "^/busybox sleep $1\$"; }
