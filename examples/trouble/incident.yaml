# A control plane during an incident: kubeadmiral-py status -f examples/trouble --now 2026-01-01T03:00:00Z
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-1, labels: {region: eu}}
spec: {apiEndpoint: "https://eu-1.example.org", secretRef: {name: eu-1}}
status:
  conditions:
    - {type: Joined, status: "True", lastProbeTime: "2025-12-01T00:00:00Z", lastTransitionTime: "2025-12-01T00:00:00Z"}
    - {type: Ready, status: "False", lastProbeTime: "2026-01-01T03:00:00Z", lastTransitionTime: "2026-01-01T02:40:00Z"}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
  resources: {allocatable: {cpu: "100", memory: 400Gi}, available: {cpu: "60", memory: 300Gi}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-2, labels: {region: eu}}
spec: {apiEndpoint: "https://eu-2.example.org", secretRef: {name: eu-2}}
status:
  conditions:
    - {type: Joined, status: "True", lastProbeTime: "2025-12-01T00:00:00Z", lastTransitionTime: "2025-12-01T00:00:00Z"}
    - {type: Ready, status: "True", lastProbeTime: "2026-01-01T03:00:00Z", lastTransitionTime: "2025-12-01T00:00:00Z"}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
  resources: {allocatable: {cpu: "100", memory: 400Gi}, available: {cpu: "45", memory: 200Gi}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: europe, namespace: shop}
spec: {schedulingMode: Divide, clusterSelector: {region: eu}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedObject
metadata:
  name: web-deployments.apps
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: europe}
  annotations: {kubeadmiral.io/pending-controllers: "[]"}
spec:
  template:
    apiVersion: apps/v1
    kind: Deployment
    metadata: {name: web, namespace: shop}
    spec:
      replicas: 6
      template:
        spec:
          containers: [{name: web, image: "example.org/web:1", resources: {requests: {cpu: "1"}}}]
  placements:
    - controller: kubeadmiral.io/global-scheduler
      placement: [{cluster: eu-1}, {cluster: eu-2}]
  overrides:
    - controller: kubeadmiral.io/global-scheduler
      clusters:
        - {cluster: eu-1, patches: [{op: replace, path: /spec/replicas, value: 3}]}
        - {cluster: eu-2, patches: [{op: replace, path: /spec/replicas, value: 3}]}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: search
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: asia}
spec:
  replicas: 2
  template:
    spec:
      containers: [{name: search, image: "example.org/search:1"}]
