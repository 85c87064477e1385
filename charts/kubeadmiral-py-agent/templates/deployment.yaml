{{- if eq .Values.side "member" }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "agent.metadata" . | nindent 2 }}
spec:
  {{- /* One writer at a time. A report is used for five minutes, which covers a restart. */}}
  replicas: 1
  strategy: {type: Recreate}
  selector:
    matchLabels:
      {{- include "agent.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "agent.labels" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ include "agent.name" . }}
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: agent
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - agent
            - --cluster={{ include "agent.cluster" . }}
            - --hub-kubeconfig=/etc/kubeadmiral-py/{{ .Values.hubKubeconfig.key }}
            - {{ printf "--bind-address=%s" .Values.bindAddress | quote }}
            - --port=11257
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
          ports:
            - {name: health, containerPort: 11257}
          readinessProbe:
            httpGet: {path: /readyz, port: health}
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /livez, port: health}
            timeoutSeconds: 10
            failureThreshold: 6
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          {{- with .Values.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
            - {name: hub, mountPath: /etc/kubeadmiral-py, readOnly: true}
      volumes:
        {{- /* A kubeconfig's key passes through a file here, so it is not on disk. */}}
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
        - name: hub
          secret: {secretName: {{ include "agent.hubSecret" . | quote }}, defaultMode: 288} # 0440
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $field := list "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- with get $.Values $field }}
      {{ $field }}: {{ toJson . }}
      {{- end }}
      {{- end }}
{{- end }}
