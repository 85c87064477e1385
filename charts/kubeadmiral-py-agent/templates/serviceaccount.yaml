apiVersion: v1
kind: ServiceAccount
metadata:
  {{- include "agent.metadata" . | nindent 2 }}
automountServiceAccountToken: false
