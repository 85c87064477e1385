# EvenSpread: each region gets half, however many clusters it has.
# A cluster with no status counts as ready, with no resource limit.
#
#   $ kubeadmiral-py schedule -f examples/strategies/even-spread.yaml
#   KIND         WORKLOAD   STATUS      CLUSTERS                         NOTE
#   Deployment   shop/web   scheduled   eu-1=6, us-1=2, us-2=2, us-3=2
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: even}
spec:
  pluginConfig:
  - {name: EvenSpread, args: {topologyKeys: [region, topology.kubernetes.io/zone]}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: even, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: even
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: eu-1
  labels: {region: eu, topology.kubernetes.io/zone: eu-a}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-1
  labels: {region: us, topology.kubernetes.io/zone: us-a}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-2
  labels: {region: us, topology.kubernetes.io/zone: us-b}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-3
  labels: {region: us, topology.kubernetes.io/zone: us-c}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: even}
spec:
  replicas: 12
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
