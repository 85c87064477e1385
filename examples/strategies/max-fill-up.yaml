# MaxFillUp: web fills the cluster on the premises and overflows to the cloud. batch gets what is left, and waits for more.
#
#   $ kubeadmiral-py schedule -f examples/strategies/max-fill-up.yaml
#   KIND         WORKLOAD     STATUS      CLUSTERS              NOTE
#   Deployment   shop/web     scheduled   cloud=4, on-prem=10
#   Deployment   shop/batch   scheduled   cloud=6               2 of 8 replicas are pending: no cluster that it may use has room (no more replicas of 1 cpu fit on cloud, on-prem: add capacity, lower the request, or allow more clusters)
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: packed}
spec:
  pluginConfig:
  - {name: MaxFillUp, args: {orderLabel: fill-order}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: packed, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: packed
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: on-prem
  labels: {fill-order: "1"}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "20"}
    available: {cpu: "10"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: cloud
  labels: {fill-order: "2"}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "20"}
    available: {cpu: "10"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: packed}
spec:
  replicas: 14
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
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: batch
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: packed}
spec:
  replicas: 8
  selector:
    matchLabels: {app: batch}
  template:
    metadata:
      labels: {app: batch}
    spec:
      containers:
      - name: batch
        image: example.org/shop/batch:1.0
        resources:
          requests: {cpu: "1"}
