apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ include "gpu-textfile-collector.name" . }}
  namespace: {{ .Release.Namespace | quote }}
  labels: {{- include "gpu-textfile-collector.labels" . | nindent 4 }}
spec:
  {{- with .Values.updateStrategy }}
  updateStrategy: {{ toJson . }}
  {{- end }}
  selector:
    matchLabels: {{- include "gpu-textfile-collector.labels" . | nindent 6 }}
  template:
    metadata:
      labels: {{- include "gpu-textfile-collector.labels" . | fromYaml | mergeOverwrite (deepCopy .Values.podLabels) | toYaml | nindent 8 }}
      {{- $annotations := deepCopy .Values.podAnnotations }}
      {{- /* As part of the pod, a changed counters file restarts it, which a ConfigMap would not. */}}
      {{- with .Values.dcgmExporter.counters }}{{ $_ := set $annotations "gpu-textfile-collector/counters" . }}{{ end }}
      annotations: {{ toJson $annotations }}
    spec:
      {{- with include "gpu-textfile-collector.serviceAccount" . }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      automountServiceAccountToken: false
      enableServiceLinks: false
      # In another PID namespace, the driver leaves out other pods' processes.
      hostPID: true
      hostNetwork: {{ .Values.hostNetwork }}
      {{- range $key := list "imagePullSecrets" "runtimeClassName" "priorityClassName" "affinity" "tolerations" }}
      {{- with get $.Values $key }}
      {{ $key }}: {{ toJson . }}
      {{- end }}
      {{- end }}
      {{- $nodeSelector := deepCopy (.Values.nodeSelector | default dict) }}
      {{- /* The GPU Operator looks for this selector, and not for an affinity. */}}
      {{- if (.Values.gpuOperator).waitForPod }}{{ $_ := set $nodeSelector "nvidia.com/gpu.deploy.client" "true" }}{{ end }}
      {{- with $nodeSelector }}
      nodeSelector: {{ toJson . }}
      {{- end }}
      {{- if not (or .Values.nodeSelector .Values.affinity) }}
      affinity: {{- include "gpu-textfile-collector.gpuNodes" . | nindent 8 }}
      {{- end }}
      containers:
        - name: collector
          image: {{ include "gpu-textfile-collector.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: {{- include "gpu-textfile-collector.args" . | nindent 12 }}
          env:
            - {name: NODE_NAME, valueFrom: {fieldRef: {fieldPath: spec.nodeName}}}
            {{- if not .Values.privileged }}
            - {name: NVIDIA_VISIBLE_DEVICES, value: all}
            - {name: NVIDIA_DRIVER_CAPABILITIES, value: utility}
            {{- end }}
            {{- range .Values.env }}
            - {{ toJson . }}
            {{- end }}
          securityContext:
            # kubelet's files are root's.
            runAsUser: 0
            readOnlyRootFilesystem: true
            privileged: {{ .Values.privileged }}
            {{- if not .Values.privileged }}
            allowPrivilegeEscalation: false
            seccompProfile: {type: RuntimeDefault}
            capabilities:
              drop: [ALL]
              {{- if .Values.textfileDirectory }}
              # The directory may belong to node_exporter's user.
              add: [DAC_OVERRIDE]
              {{- end }}
            {{- end }}
          resources: {{ toJson .Values.resources }}
          {{- if not .Values.textfileDirectory }}
          ports: [{name: metrics, containerPort: {{ .Values.port }}}]
          # Neither depends on the driver: a pod that is not ready could not report it down.
          readinessProbe: {httpGet: {path: /-/ready, port: metrics}, periodSeconds: 10, timeoutSeconds: 5}
          livenessProbe: {httpGet: {path: /-/healthy, port: metrics}, periodSeconds: 10, timeoutSeconds: 5, failureThreshold: 12}
          {{- end }}
          volumeMounts:
            # The GPU Operator mounts the driver after we have started.
            - {name: host, mountPath: /host, readOnly: true, mountPropagation: HostToContainer}
            - {name: state, mountPath: /run/gpu-textfile-collector}
            - {name: data, mountPath: /var/lib/gpu-textfile-collector}
            {{- if .Values.textfileDirectory }}
            - {name: textfile, mountPath: /textfile}
            {{- end }}
            {{- if .Values.dcgmExporter.counters }}
            - {name: counters, mountPath: /counters, readOnly: true}
            {{- end }}
            {{- range .Values.extraVolumeMounts }}
            - {{ toJson . }}
            {{- end }}
      volumes:
        - {name: host, hostPath: {path: /, type: Directory}}
        # On the node, so that the counters and the records outlast the pod.
        - {name: state, hostPath: {path: /run/gpu-textfile-collector, type: DirectoryOrCreate}}
        - {name: data, hostPath: {path: /var/lib/gpu-textfile-collector, type: DirectoryOrCreate}}
        {{- with .Values.textfileDirectory }}
        - {name: textfile, hostPath: {path: {{ quote . }}, type: DirectoryOrCreate}}
        {{- end }}
        {{- if .Values.dcgmExporter.counters }}
        - name: counters
          downwardAPI:
            items: [{path: counters.csv, fieldRef: {fieldPath: "metadata.annotations['gpu-textfile-collector/counters']"}}]
        {{- end }}
        {{- range .Values.extraVolumes }}
        - {{ toJson . }}
        {{- end }}
