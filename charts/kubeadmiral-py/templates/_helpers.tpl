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

{{/* The name of what belongs to the Argo CD bridge. Empty if that is off, or the values are an earlier chart's. */}}
{{- define "kubeadmiral-py.argocd" -}}
{{- if (.Values.argocd | default dict).enabled -}}
{{- if or .Values.shadow (include "kubeadmiral-py.kubeconfigSecret" .) -}}
{{- fail "argocd.enabled is for a release in Argo CD's own cluster, so it cannot have a kubeconfig or be a shadow" -}}
{{- end -}}
{{- printf "%s-argocd" (include "kubeadmiral-py.name" . | trunc 56 | trimSuffix "-") -}}
{{- end -}}
{{- end -}}

{{/* Its own name keeps its pods out of the scheduler's Deployment, Service and disruption budget. */}}
{{- define "kubeadmiral-py.argocd.selector" -}}
app.kubernetes.io/name: {{ .Chart.Name }}-argocd
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end -}}

{{- define "kubeadmiral-py.argocd.metadata" -}}
name: {{ include "kubeadmiral-py.argocd" . }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "kubeadmiral-py.argocd.selector" . | nindent 2 }}
  app.kubernetes.io/version: {{ .Chart.AppVersion | quote }}
  app.kubernetes.io/managed-by: {{ .Release.Service }}
{{- end -}}

{{/* Not empty if the release may have this cluster-wide object: Helm refuses to take over one that is another's. */}}
{{- define "kubeadmiral-py.mayOwn" -}}
{{- $found := lookup .object.apiVersion .object.kind "" .object.metadata.name -}}
{{- if or (not $found) (eq (dig "metadata" "annotations" "meta.helm.sh/release-name" "" $found) .root.Release.Name) -}}
yes
{{- end -}}
{{- end -}}
