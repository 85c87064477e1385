---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedTypeConfig
metadata: {name: statefulsets.apps}
spec:
  sourceType: {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  pathDefinition: {replicasSpec: spec.replicas}
  controllers:
  - [kubeadmiral.io/global-scheduler]
  - [kubeadmiral.io/overridepolicy-controller]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: numbered}
spec:
  pluginConfig:
  - {name: Ordinals, args: {slotLabel: slot, blockSize: 3}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: numbered, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: numbered
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedTypeConfig
metadata: {name: statefulsets.apps}
spec:
  sourceType: {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  pathDefinition: {replicasSpec: spec.replicas}
  controllers:
  - [kubeadmiral.io/global-scheduler]
  - [kubeadmiral.io/overridepolicy-controller]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: east
  labels: {slot: "0"}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: west
  labels: {slot: "1"}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: north
  labels: {slot: "2"}
---
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: db
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: numbered}
spec:
  replicas: 7
  serviceName: db
  selector:
    matchLabels: {app: db}
  template:
    metadata:
      labels: {app: db}
    spec:
      containers:
      - name: db
        image: example.org/shop/db:1.0
        resources:
          requests: {cpu: "1"}
