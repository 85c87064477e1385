apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: mistaken, namespace: shop}
spec: {schedulingMode: Divide, schedulingProfile: absent, maxClusters: -1}
