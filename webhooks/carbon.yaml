# For carbon.py: the workload goes to the cleanest cluster within its limit.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: carbon}
spec:
  plugins:
    filter: {enabled: [{name: carbon}]}
    score: {enabled: [{name: carbon}]}
  pluginConfig:
  - name: carbon
    args:
      plugin: Extender
      urlPrefix: http://127.0.0.1:8083
      filterVerb: filter
      prioritizeVerb: prioritize
      bindVerb: bind
      weight: 3
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: carbon, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: carbon
  maxClusters: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: training
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: carbon}
spec:
  replicas: 5
  selector:
    matchLabels: {app: training}
  template:
    metadata:
      labels: {app: training}
      annotations: {example.org/max-carbon: "350"}
    spec:
      containers:
      - {name: training, image: "example.org/shop/training:1.0"}
