{{- if (.Values.networkPolicy).enabled }}
{{- if .Values.hostNetwork }}{{ fail "networkPolicy.enabled and hostNetwork exclude each other: a policy does not apply to the host's network" }}{{ end }}
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: {{ include "gpu-textfile-collector.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" . | nindent 4 }}
spec:
  podSelector:
    matchLabels: {{- include "gpu-textfile-collector.labels" . | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- if not .Values.textfileDirectory }}
  {{- if not .Values.networkPolicy.from }}{{ fail "networkPolicy.from is empty, which would let every peer in: name the pods that scrape" }}{{ end }}
  ingress:
    - from: {{ toJson .Values.networkPolicy.from }}
      ports: [{port: {{ .Values.port }}, protocol: TCP}]
  {{- end }}
  {{- with .Values.networkPolicy.egress }}
  egress: {{ toJson . }}
  {{- end }}
{{- end }}
