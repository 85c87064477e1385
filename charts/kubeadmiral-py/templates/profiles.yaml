{{- /* An upgrade with --reuse-values from an earlier chart has no `profiles` at all. */}}
{{- $profiles := .Values.profiles | default dict }}
{{- if include "kubeadmiral-py.argocd" . }}
{{- $profiles = dict "create" true "default" ($profiles.default | default .Values.argocd.defaultProfile) }}
{{- end }}
{{- if and $profiles.default (not $profiles.create) }}
{{- fail "profiles.default needs profiles.create" }}
{{- end }}
{{- if $profiles.create }}
{{- if include "kubeadmiral-py.kubeconfigSecret" . }}
{{- fail "with a kubeconfig, the profiles belong on that API server: leave profiles.create off here, and apply there what `helm template --show-only templates/profiles.yaml --set profiles.create=true` prints" }}
{{- end }}
{{- range .Files.Get "files/profiles.yaml" | splitList "\n---\n" }}
{{- $profile := fromYaml . }}
---
apiVersion: {{ $profile.apiVersion }}
kind: {{ $profile.kind }}
metadata:
  name: {{ $profile.metadata.name }}
  labels:
    {{- include "kubeadmiral-py.labels" $ | nindent 4 }}
  annotations:
    {{- /* Workloads are held while their profile is missing. */}}
    helm.sh/resource-policy: keep
    {{- if eq $profile.metadata.name ($profiles.default | default "") }}
    kubeadmiral.io/default-profile: "true"
    {{- end }}
spec:
  {{- toYaml $profile.spec | nindent 2 }}
{{- end }}
{{- end }}
