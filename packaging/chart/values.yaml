# docs/chart.md explains these.

image:
  # The default is the name under which the archive of `make image` is imported on a node.
  repository: localhost/gpu-textfile-collector
  tag: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

interval: 10s
# Keeps the driver open while a GPU has a process and none needs a reset, which spares it most of our load.
keepOpenWhileBusy: false
# The metrics are served on this port, unless textfileDirectory is set.
port: 9445
hostNetwork: false
# node_exporter's textfile folder on the node. With it, the pod opens no port.
textfileDirectory: ""

dcgmExporter:
  # Adds the DCGM_FI_* series.
  enabled: false
  # The text of a counters file, in place of the default list: --set-file dcgmExporter.counters=FILE
  counters: ""

# Further flags, and further environment variables as in a pod.
args: []
env: []

# Kubernetes lets only a privileged pod open /dev/nvidia* and /dev/kmsg without taking a GPU. With
# false, NVIDIA's container runtime must supply the GPUs, and Xid errors are not counted.
privileged: true
runtimeClassName: ""

# These two need the Prometheus Operator. labels are those that its Prometheus selects by.
podMonitor:
  enabled: false
  interval: 30s
  labels: {}
prometheusRule:
  enabled: false
  labels: {}

# Without either, the pod goes to the nodes that the GPU Operator, Node Feature Discovery or GKE
# has marked as having a GPU.
nodeSelector: {}
affinity: {}
# A node that is tainted for a fault is the one whose metrics are wanted.
tolerations:
  - operator: Exists
priorityClassName: ""
podLabels: {}
podAnnotations: {}
resources:
  requests: {cpu: 10m, memory: 64Mi}
