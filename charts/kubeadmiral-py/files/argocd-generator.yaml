# Tells an ApplicationSet's clusterDecisionResource generator how to read a Placement.
apiVersion: v1
kind: ConfigMap
metadata: {name: kubeadmiral-py, namespace: argocd}
data:
  apiVersion: scheduler.kubeadmiral.io/v1alpha1
  kind: placements
  statusListKey: decisions
  matchKey: clusterName
