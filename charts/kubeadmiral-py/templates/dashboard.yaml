{{- if .Values.dashboard.enabled }}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
    {{- with .Values.dashboard.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
data:
  kubeadmiral-py.json: |
    {{- .Files.Get "files/dashboard.json" | nindent 4 }}
{{- end }}
