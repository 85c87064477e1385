# For cost.py: the weight lets price outvote free capacity, so the workload goes to the cheapest cluster.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulerPluginWebhookConfiguration
metadata: {name: cost}
spec:
  payloadVersions: [batch.v1, v1alpha1]
  urlPrefix: http://127.0.0.1:8082
  scorePath: /score
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: cost}
spec:
  plugins:
    score: {enabled: [{name: cost}]}
  pluginConfig:
  - {name: cost, args: {weight: 3}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: cost, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: cost
  maxClusters: 1
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: cost}
spec:
  replicas: 5
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels: {app: reports}
    spec:
      containers:
      - {name: reports, image: "example.org/shop/reports:1.0"}
