---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: resilient}
spec:
  pluginConfig:
  - {name: Failover, args: {after: 5m, returnAfter: 10m}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: resilient, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: resilient
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: east
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "False", lastTransitionTime: "2026-01-01T12:00:00Z"}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: north
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: west
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedObject
metadata:
  name: web-deployments.apps
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: resilient}
  annotations:
    kubeadmiral.io/pending-controllers: "[]"
spec:
  placements:
  - controller: kubeadmiral.io/global-scheduler
    placement: [{cluster: east}, {cluster: north}, {cluster: west}]
  overrides:
  - controller: kubeadmiral.io/global-scheduler
    clusters:
    - {cluster: east, patches: [{op: replace, path: /spec/replicas, value: 3}]}
    - {cluster: north, patches: [{op: replace, path: /spec/replicas, value: 3}]}
    - {cluster: west, patches: [{op: replace, path: /spec/replicas, value: 3}]}
  template:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 9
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
