{{- define "gpu-textfile-collector.alerts" -}}
{{- $disabled := .Values.prometheusRule.disabled | default list }}
{{- $unknown := $disabled }}
{{- $groups := list }}
{{- range $group := (.Files.Get "rules/alerts.yml" | fromYaml).groups }}
  {{- $rules := list }}
  {{- range $rule := $group.rules }}
    {{- $unknown = without $unknown $rule.alert $group.name }}
    {{- if not (or (has $rule.alert $disabled) (has $group.name $disabled)) }}{{ $rules = append $rules $rule }}{{ end }}
    {{- if and $rule.alert $.Values.prometheusRule.runbookURL }}
      {{- $anchor := $rule.annotations.runbook_url | splitList "#" | last }}
      {{- $_ := set $rule.annotations "runbook_url" (print $.Values.prometheusRule.runbookURL "#" $anchor) }}
    {{- end }}
  {{- end }}
  {{- if $rules }}{{ $groups = append $groups (set $group "rules" $rules) }}{{ end }}
{{- end }}
{{- with $unknown }}{{ fail (print "prometheusRule.disabled: no alert or group is named " (join ", " .)) }}{{ end }}
{{- toYaml (dict "groups" $groups) }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- /* The files are links to the rules that the packages ship. */}}
{{- $specs := dict "alerts" (include "gpu-textfile-collector.alerts" .) "records" (.Files.Get "rules/records.yml") }}
{{- range $kind, $spec := $specs }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ include "gpu-textfile-collector.name" $ }}-{{ $kind }}
  namespace: {{ $.Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" $ | fromYaml | merge (deepCopy $.Values.prometheusRule.labels) | toYaml | nindent 4 }}
spec: {{- $spec | nindent 2 }}
{{- end }}
{{- end }}
