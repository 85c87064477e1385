# LockPolicy: the workload's annotation asks for the US. It is ignored, with a warning, and the policy's selector holds.
#
#   $ kubeadmiral-py schedule -f examples/failover/lock-policy.yaml
#   KIND         WORKLOAD   STATUS      CLUSTERS   NOTE
#   Deployment   shop/web   scheduled   eu-1=4
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: locked}
spec:
  pluginConfig:
  - {name: LockPolicy}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: locked, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: locked
  clusterSelector: {region: eu}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: eu-1
  labels: {region: eu}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-1
  labels: {region: us}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: locked}
  annotations:
    kubeadmiral.io/clusterSelector: '{"region": "us"}'
spec:
  replicas: 4
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: example.org/shop/web:1.0
        resources:
          requests: {cpu: "1"}
