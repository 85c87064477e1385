{{- if and .Values.disruptionBudget.enabled (gt (int .Values.replicas) 1) (not .Values.shadow) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      {{- include "kubeadmiral-py.selector" . | nindent 6 }}
{{- end }}
