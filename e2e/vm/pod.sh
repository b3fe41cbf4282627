#!/bin/bash
# In the VM: starts containerd and a standalone kubelet with the pod ml-team/train.
# shellcheck source=e2e/vm/guest.sh
. /share/guest.sh

mkdir -p /tmp/image /etc/containerd /etc/kubernetes/pods
cd /tmp/image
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
makeIPTablesUtilChains: false
authentication: {webhook: {enabled: false}}
authorization: {mode: AlwaysAllow}
YAML
cat >/etc/kubernetes/pods/train.yaml <<'YAML'
apiVersion: v1
kind: Pod
metadata: {name: train, namespace: ml-team}
spec:
  hostNetwork: true
  containers: [{name: worker, image: "localhost/sleep:1", imagePullPolicy: Never, args: ["4242"]}]
YAML

systemctl start containerd
ctr -n k8s.io images import /tmp/image.tar
systemd-run -q --unit=kubelet kubelet --config=/etc/kubernetes/kubelet.yaml --node-ip=127.0.0.1
