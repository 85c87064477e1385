# Proportional: seven replicas follow the clusters' available CPU, which is 17, 11 and 6.
#
#   $ kubeadmiral-py schedule -f examples/strategies/proportional.yaml
#   KIND         WORKLOAD   STATUS      CLUSTERS                     NOTE
#   Deployment   shop/web   scheduled   large=4, medium=2, small=1
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: fair}
spec:
  pluginConfig:
  - {name: Proportional}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: fair, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: fair
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: large
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "20"}
    available: {cpu: "17"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: medium
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "20"}
    available: {cpu: "11"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: small
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "20"}
    available: {cpu: "6"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: fair}
spec:
  replicas: 7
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
