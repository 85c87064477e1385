apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "kubeadmiral-py.metadata" . | nindent 2 }}
automountServiceAccountToken: false
