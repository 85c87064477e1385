# docs/install.md describes each value.
image:
  repository: localhost/kubeadmiral-py # no public image exists: build the Dockerfile
  tag: "" # empty is the chart's appVersion
  pullPolicy: IfNotPresent
  pullSecrets: []

replicas: 2
shards: 1
shadow: false
guard: true # false lets a typo delete workloads and their data, as KubeAdmiral's scheduler does
triggers: compact
katalyst: false
logFormat: json
logLevel: info
bindAddress: 0.0.0.0
startupSeconds: 1800
extraArgs: []

leaderElection:
  leaseName: kubeadmiral-py-scheduler
  leaseSeconds: 15

# For when KubeAdmiral's API server is not the hosting cluster's. Set existingSecret or contents.
kubeconfig:
  existingSecret: ""
  contents: ""
  key: kubeconfig

# Create the CRDs that are missing. With a kubeconfig the chart creates none.
crds:
  create: true

rbac:
  create: true
  extraSubjects: []

# The SchedulingProfiles service, stateful and batch. `default` names the one for policies that name none.
profiles:
  create: false
  default: ""

# Schedule for Argo CD, on a hub that has no KubeAdmiral: see docs/argocd.md.
argocd:
  enabled: false
  namespace: argocd
  applicationSetAccount: argocd-applicationset-controller
  admissionPolicies: true
  defaultProfile: service # unless profiles.default is set
  staleAfterSeconds: 300
  resources:
    requests:
      cpu: 100m
      memory: 128Mi

disruptionBudget:
  enabled: true

serviceMonitor:
  enabled: false
  interval: 30s
  labels: {}

prometheusRule:
  enabled: false
  labels: {}

dashboard:
  enabled: false
  labels:
    grafana_dashboard: "1"

# No limits: the caches grow with the fleet, and a throttled leader may lose its Lease.
resources:
  requests:
    cpu: 500m
    memory: 512Mi

priorityClassName: ""
podAnnotations: {}
nodeSelector: {}
tolerations: []
affinity: {}
