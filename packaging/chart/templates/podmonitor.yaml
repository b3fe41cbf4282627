{{- if .Values.podMonitor.enabled }}
{{- if .Values.textfileDirectory }}{{ fail "podMonitor.enabled and textfileDirectory exclude each other: with a textfile directory, Prometheus scrapes node_exporter" }}{{ end }}
{{- $honorLabels := dig "honorLabels" true .Values.podMonitor }}
apiVersion: monitoring.coreos.com/v1
kind: PodMonitor
metadata:
  name: {{ include "gpu-textfile-collector.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" . | fromYaml | merge (deepCopy .Values.podMonitor.labels) | toYaml | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "gpu-textfile-collector.labels" . | nindent 6 }}
  podMetricsEndpoints:
    - port: metrics
      interval: {{ .Values.podMonitor.interval }}
      honorLabels: {{ $honorLabels }}
      relabelings:
        {{- /* Prometheus gives the exported_ prefix only to labels that the target has too. */}}
        {{- if $honorLabels }}
        # Or a free GPU would seem to be held by this pod.
        - {action: labeldrop, regex: pod|namespace|container}
        {{- end }}
        # The pod's address changes with each restart, which would start new series.
        - {action: replace, sourceLabels: [__meta_kubernetes_pod_node_name], targetLabel: instance}
        {{- range .Values.podMonitor.relabelings }}
        - {{ toJson . }}
        {{- end }}
      {{- with .Values.podMonitor.metricRelabelings }}
      metricRelabelings: {{ toJson . }}
      {{- end }}
{{- end }}
