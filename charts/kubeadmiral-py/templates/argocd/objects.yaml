{{- if include "kubeadmiral-py.argocd" . }}
{{- $objects := list (.Files.Get "files/placement-type.yaml" | fromYaml) }}
{{- range $path, $_ := .Files.Glob "files/optional-crds/*.yaml" }}
{{- $crd := $.Files.Get $path | fromYaml }}
{{- if include "kubeadmiral-py.mayOwn" (dict "root" $ "object" $crd) }}
{{- $objects = append $objects $crd }}
{{- end }}
{{- end }}
{{- $system := dict "apiVersion" "v1" "kind" "Namespace" "metadata" (dict "name" "kube-admiral-system") }}
{{- if and (ne .Release.Namespace $system.metadata.name) (include "kubeadmiral-py.mayOwn" (dict "root" $ "object" $system)) }}
{{- $objects = append $objects $system }}
{{- end }}
{{- $generator := .Files.Get "files/argocd-generator.yaml" | fromYaml }}
{{- $_ := set $generator.metadata "namespace" .Values.argocd.namespace }}
{{- range append $objects $generator }}
{{- /* Uninstalling leaves these, so that the Placements and their last decisions stay. */}}
{{- $_ := set .metadata "annotations" (dict "helm.sh/resource-policy" "keep") }}
---
{{ toYaml . }}
{{- end }}
{{- end }}
