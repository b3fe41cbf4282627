{{- if .Values.prometheusRule.enabled }}
{{- /* The files are links to the rules that the packages ship. */}}
{{- range $kind := list "alerts" "records" }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gpu-textfile-collector.name" $ }}-{{ $kind }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" $ | fromYaml | merge (deepCopy $.Values.prometheusRule.labels) | toYaml | nindent 4 }}
spec: {{- $.Files.Get (printf "rules/%s.yml" $kind) | nindent 2 }}
{{- end }}
{{- end }}
