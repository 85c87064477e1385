{{- if .Values.prometheusRule.enabled }}
{{- $selector := printf "job=%q,namespace=%q" (include "kubeadmiral-py.name" .) .Release.Namespace }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
    {{- with .Values.prometheusRule.labels }}
    {{- toYaml . | nindent 4 }}
    {{- end }}
spec:
  {{- .Files.Get "files/alerts.yaml" | replace "job=\"kubeadmiral-py\"" $selector | nindent 2 }}
{{- end }}
