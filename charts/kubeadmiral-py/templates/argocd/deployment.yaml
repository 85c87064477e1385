{{- if $name := include "kubeadmiral-py.argocd" . }}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "kubeadmiral-py.argocd.metadata" . | nindent 2 }}
spec:
  replicas: {{ min 2 .Values.replicas }}
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  selector:
    matchLabels:
      {{- include "kubeadmiral-py.argocd.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "kubeadmiral-py.argocd.selector" . | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      serviceAccountName: {{ $name }}
      automountServiceAccountToken: true
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: argocd
          image: {{ printf "%s:%s" .Values.image.repository (.Values.image.tag | default .Chart.AppVersion) | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args:
            - argocd
            - {{ printf "--namespace=%s" .Values.argocd.namespace | quote }}
            - --stale-after-seconds={{ int .Values.argocd.staleAfterSeconds }}
            - {{ printf "--bind-address=%s" .Values.bindAddress | quote }}
            - --port=11257
            - --prometheus-port=9090
            - --log-format={{ .Values.logFormat }}
            - --log-level={{ .Values.logLevel }}
            - --enable-leader-elect
            - --leader-elect-lease-seconds={{ int .Values.leaderElection.leaseSeconds }}
          ports:
            - {name: health, containerPort: 11257}
            - {name: metrics, containerPort: 9090}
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
          {{- with .Values.argocd.resources }}
          resources:
            {{- toYaml . | nindent 12 }}
          {{- end }}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {medium: Memory, sizeLimit: 64Mi}
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "kubeadmiral-py.argocd.selector" . | nindent 14 }}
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
---
apiVersion: v1
kind: Service
metadata:
  {{- include "kubeadmiral-py.argocd.metadata" . | nindent 2 }}
spec:
  clusterIP: None
  selector:
    {{- include "kubeadmiral-py.argocd.selector" . | nindent 4 }}
  ports:
    - {name: metrics, port: 9090, targetPort: metrics}
{{- if .Values.serviceMonitor.enabled }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "kubeadmiral-py.argocd.metadata" . | nindent 2 }}
    {{- with .Values.serviceMonitor.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  selector:
    matchLabels:
      {{- include "kubeadmiral-py.argocd.selector" . | nindent 6 }}
  endpoints:
    - {port: metrics, interval: {{ .Values.serviceMonitor.interval }}}
{{- end }}
{{- end }}
