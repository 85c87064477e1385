# Split the replicas over the European clusters, by their free CPU.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: europe, namespace: shop}
spec:
  schedulingMode: Divide
  clusterSelector: {region: eu}
---
# Split them two to one over two named clusters.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: transatlantic, namespace: shop}
spec:
  schedulingMode: Divide
  placement:
  - {cluster: us-1, preferences: {weight: 2}}
  - {cluster: eu-1, preferences: {weight: 1}}
---
# Copy the object to every cluster.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: everywhere}
spec:
  schedulingMode: Duplicate
