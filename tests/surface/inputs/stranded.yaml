apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: a}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: nowhere, namespace: shop}
spec: {schedulingMode: Duplicate, clusterSelector: {region: mars}}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: nowhere}
