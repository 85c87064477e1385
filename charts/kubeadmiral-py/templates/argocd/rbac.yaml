{{- if $account := include "kubeadmiral-py.argocd" . }}
apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubeadmiral-py.argocd.metadata" . | nindent 2 }}
automountServiceAccountToken: false
{{- if .Values.rbac.create }}
{{- $name := printf "%s:%s" .Release.Namespace $account }}
{{- $bridge := dict "kind" "ServiceAccount" "name" $account "namespace" .Release.Namespace }}
{{- $generator := dict "kind" "ServiceAccount" "name" .Values.argocd.applicationSetAccount "namespace" .Values.argocd.namespace }}
{{- $rules := .Files.Get "files/argocd-rules.yaml" | fromYaml }}
{{- range list
  (dict "name" $name "namespace" "" "rules" $rules.everywhere "subject" $bridge)
  (dict "name" $name "namespace" .Values.argocd.namespace "rules" $rules.besideArgoCD "subject" $bridge)
  (dict "name" (print $name "-lease") "namespace" "kube-admiral-system" "rules" $rules.election "subject" $bridge)
  (dict "name" (print $name "-generator") "namespace" .Values.argocd.namespace "rules" $rules.generator "subject" $generator)
}}
{{- $kind := ternary "ClusterRole" "Role" (empty .namespace) }}
{{- $metadata := dict "name" .name "labels" (include "kubeadmiral-py.labels" $ | fromYaml) }}
{{- if .namespace }}
{{- $_ := set $metadata "namespace" .namespace }}
{{- end }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml .rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: {{ $kind }}, name: {{ quote .name }}}
subjects:
  - {{ toJson .subject }}
{{- end }}
{{- end }}
{{- end }}
