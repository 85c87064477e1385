# For residency.py: the workload stays on the European clusters.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulerPluginWebhookConfiguration
metadata: {name: residency}
spec:
  payloadVersions: [batch.v1, v1alpha1]
  urlPrefix: http://127.0.0.1:8081
  filterPath: /filter
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: SchedulingProfile
metadata: {name: residency}
spec:
  plugins:
    filter: {enabled: [{name: residency}]}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: residency, namespace: shop}
spec:
  schedulingMode: Divide
  schedulingProfile: residency
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: accounts
  namespace: shop
  labels: {kubeadmiral.io/propagation-policy-name: residency}
  annotations: {example.org/data-residency: eu}
spec:
  replicas: 5
  selector:
    matchLabels: {app: accounts}
  template:
    metadata:
      labels: {app: accounts}
    spec:
      containers:
      - {name: accounts, image: "example.org/shop/accounts:1.0"}
