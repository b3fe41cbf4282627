# docs/chart.md explains these.

image:
  # The default is the name under which the archive of `make image` is imported on a node.
  repository: localhost/gpu-textfile-collector
  tag: ""
  # sha256:..., which pins the image whatever its tag points to.
  digest: ""
  pullPolicy: IfNotPresent
imagePullSecrets: []

interval: 10s
# Keeps the driver open while a GPU has a process and none needs a reset, which spares it most of our load.
keepOpenWhileBusy: false
# The metrics are served on this port, unless textfileDirectory is set.
port: 9445
hostNetwork: false
# node_exporter's textfile directory on the node. With it, the pod opens no port.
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
  # With false, the pod on a GPU is in exported_pod and exported_namespace, as under the GPU Operator.
  honorLabels: true
  # These follow the chart's own, which set instance to the node's name.
  relabelings: []
  metricRelabelings: []
prometheusRule:
  enabled: false
  labels: {}
  # Names of alerts to leave out, or gpu-processes for the three about single processes.
  disabled: []
  # Where you have published the runbook, docs/alerts.md.
  runbookURL: ""

# The dashboard as a ConfigMap.
dashboard:
  enabled: false
  # Those that Grafana's sidecar looks for. Without any: grafana_dashboard: "1"
  labels: {}
  annotations: {}

gpuOperator:
  # Has the GPU Operator wait until the pod is gone before it changes the driver or MIG. It needs
  # Operator 26.7 or later: the pod then runs only where nvidia.com/gpu.deploy.client is true.
  waitForPod: false

# The pod never gets the account's token. An account can carry pull secrets, or the right to be privileged.
serviceAccount:
  create: false
  name: ""
  annotations: {}

# Lets only these peers reach the port, and lets the pod reach only what egress lists.
networkPolicy:
  enabled: false
  from:
    - namespaceSelector: {}
      podSelector: {matchLabels: {app.kubernetes.io/name: prometheus}}
  egress: []

# Without either, the pod goes to the nodes that the GPU Operator, Node Feature Discovery or GKE
# has marked as having a GPU, and leaves a node while the GPU Operator pauses its clients there.
nodeSelector: {}
affinity: {}
# A node that is tainted for a fault is the one whose metrics are wanted.
tolerations:
  - operator: Exists
priorityClassName: ""
updateStrategy: {}
extraVolumes: []
extraVolumeMounts: []
podLabels: {}
podAnnotations: {}
resources:
  requests: {cpu: 10m, memory: 64Mi}
