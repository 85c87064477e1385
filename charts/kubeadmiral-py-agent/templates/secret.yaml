{{- if and (eq .Values.side "member") .Values.hubKubeconfig.contents }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "agent.metadata" . | nindent 2 }}
data:
  {{ quote .Values.hubKubeconfig.key }}: {{ b64enc .Values.hubKubeconfig.contents | quote }}
{{- end }}
