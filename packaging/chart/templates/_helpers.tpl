{{- /* After `helm upgrade --reuse-values`, the values that an earlier release lacked are absent. Hence (.Values.a).b. */}}

{{- define "gpu-textfile-collector.name" -}}
{{ ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) | trunc 54 | trimSuffix "-" }}
{{- end }}

{{- define "gpu-textfile-collector.labels" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gpu-textfile-collector.args" -}}
- --interval={{ .Values.interval }}
- --path.rootfs=/host
{{- if .Values.keepOpenWhileBusy }}
- --backend.keep-open-while-busy
{{- end }}
{{- if .Values.textfileDirectory }}
- --output.directory=/textfile
{{- /* Or node_exporter would serve the last file for ever. A preStop hook would race with the next cycle. */}}
- --output.clean-on-exit
{{- else }}
- --web.listen-address=:{{ .Values.port }}
{{- end }}
{{- if not .Values.privileged }}
- --no-collector.xid
{{- end }}
{{- if .Values.dcgmExporter.enabled }}
- --collector.dcgm-exporter
{{- end }}
{{- if .Values.dcgmExporter.counters }}
{{- if not .Values.dcgmExporter.enabled }}{{ fail "dcgmExporter.counters needs dcgmExporter.enabled=true" }}{{ end }}
- --collector.dcgm-exporter.counters=/counters/counters.csv
{{- end }}
{{- range .Values.args }}
- {{ quote . }}
{{- end }}
{{- end }}

{{- define "gpu-textfile-collector.image" -}}
{{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}{{ with .Values.image.digest }}@{{ . }}{{ end }}
{{- end }}

{{- define "gpu-textfile-collector.serviceAccount" -}}
{{- with .Values.serviceAccount }}
{{- if .name }}{{ .name }}{{ else if .create }}{{ include "gpu-textfile-collector.name" $ }}{{ end }}
{{- end }}
{{- end }}

{{- define "gpu-textfile-collector.gpuNodes" -}}
{{- /* NotIn also matches a node without the label. */ -}}
{{- $notPaused := "{key: nvidia.com/gpu.deploy.client, operator: NotIn, values: [paused-for-driver-upgrade, paused-for-mig-change]}" -}}
nodeAffinity:
  requiredDuringSchedulingIgnoredDuringExecution:
    nodeSelectorTerms:
      {{- range list "nvidia.com/gpu.present" "feature.node.kubernetes.io/pci-10de.present" "feature.node.kubernetes.io/pci-0302_10de.present" }}
      - matchExpressions: [{key: {{ . }}, operator: In, values: ["true"]}, {{ $notPaused }}]
      {{- end }}
      - matchExpressions: [{key: cloud.google.com/gke-accelerator, operator: Exists}, {{ $notPaused }}]
{{- end }}
