{{- /* An upgrade with --reuse-values from an earlier chart has no `admissionPolicies` value. */}}
{{- if and (include "kubeadmiral-py.argocd" .) (dig "admissionPolicies" true .Values.argocd) }}
{{- $namespace := .Values.argocd.namespace }}
{{- $account := printf "%s:%s" $namespace .Values.argocd.applicationSetAccount }}
{{ .Files.Get "files/argocd-admission.yaml"
  | replace "kubeadmiral-py-" (printf "kubeadmiral-py-%s-" $namespace)
  | replace "argocd:argocd-applicationset-controller" $account
  | replace "metadata.name: argocd" (printf "metadata.name: %q" $namespace) }}
{{- end }}
