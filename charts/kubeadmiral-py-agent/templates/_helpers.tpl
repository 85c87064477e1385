{{- define "agent.cluster" -}}
{{- required "set cluster to the name of the member's FederatedCluster" .Values.cluster -}}
{{- end -}}

{{/* The hub has an account for each member, so there the name holds the cluster's. */}}
{{- define "agent.name" -}}
{{- if eq .Values.side "hub" -}}
{{- printf "%s-%s" .Chart.Name (include "agent.cluster" .) -}}
{{- else -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}
{{- end -}}

{{- define "agent.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "agent.labels" -}}
{{ include "agent.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{- define "agent.metadata" -}}
name: {{ include "agent.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "agent.labels" . | nindent 2 }}
{{- end -}}

{{- define "agent.hubSecret" -}}
{{- if and .Values.hubKubeconfig.contents .Values.hubKubeconfig.existingSecret -}}
{{- fail "set hubKubeconfig.contents or hubKubeconfig.existingSecret, not both" -}}
{{- else if .Values.hubKubeconfig.contents -}}
{{- include "agent.name" . -}}
{{- else -}}
{{- required "set hubKubeconfig.contents or hubKubeconfig.existingSecret" .Values.hubKubeconfig.existingSecret -}}
{{- end -}}
{{- end -}}
