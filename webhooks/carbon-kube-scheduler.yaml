# For `kube-scheduler --config`: the same extender, choosing among the nodes of one cluster.
apiVersion: kubescheduler.config.k8s.io/v1
kind: KubeSchedulerConfiguration
extenders:
- urlPrefix: http://127.0.0.1:8083
  filterVerb: filter
  prioritizeVerb: prioritize
  weight: 3
