{{- if (.Values.dashboard).enabled }}
{{- $labels := .Values.dashboard.labels | default (dict "grafana_dashboard" "1") }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ include "gpu-textfile-collector.name" . }}-dashboard
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" . | fromYaml | merge (deepCopy $labels) | toYaml | nindent 4 }}
  {{- with .Values.dashboard.annotations }}
  annotations: {{ toJson . }}
  {{- end }}
data:
  {{- /* The file is a link to the dashboard that the packages ship. */}}
  gpu-textfile-collector.json: {{ .Files.Get "dashboard.json" | toJson }}
{{- end }}
