{{- define "kubeadmiral-py.name" -}}
{{- $name := ternary .Release.Name (printf "%s-%s" .Release.Name .Chart.Name) (contains .Chart.Name .Release.Name) -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end -}}

{{- define "kubeadmiral-py.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kubeadmiral-py.labels" -}}
{{ include "kubeadmiral-py.selector" . }}
app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* It ends with the labels, so that a caller can add more. */}}
{{- define "kubeadmiral-py.metadata" -}}
name: {{ include "kubeadmiral-py.name" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kubeadmiral-py.labels" . | nindent 2 }}
{{- end -}}

{{/* Empty when the controller talks to the hosting cluster. */}}
{{- define "kubeadmiral-py.kubeconfigSecret" -}}
{{- if and .Values.kubeconfig.contents .Values.kubeconfig.existingSecret -}}
{{- fail "set kubeconfig.contents or kubeconfig.existingSecret, not both" -}}
{{- else if .Values.kubeconfig.contents -}}
{{- include "kubeadmiral-py.name" . -}}
{{- else -}}
{{- .Values.kubeconfig.existingSecret -}}
{{- end -}}
{{- end -}}

{{- define "kubeadmiral-py.subjects" -}}
- kind: ServiceAccount
  name: {{ include "kubeadmiral-py.name" . }}
  namespace: {{ .Release.Namespace | quote }}
{{- with .Values.rbac.extraSubjects }}
{{ toYaml . }}
{{- end }}
{{- end -}}
