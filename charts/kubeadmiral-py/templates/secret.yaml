{{- if .Values.kubeconfig.contents }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
data:
  {{ quote .Values.kubeconfig.key }}: {{ b64enc .Values.kubeconfig.contents | quote }}
{{- end }}
