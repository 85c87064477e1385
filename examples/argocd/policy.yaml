# Which clusters may be used, and how replicas are split among them: see docs/policies.md.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: europe, namespace: argocd}
spec:
  schedulingMode: Divide
  clusterSelector: {region: europe} # a label on Argo CD's cluster Secrets
