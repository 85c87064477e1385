# Makes Placements schedulable. It is the one that kubeadmiral_py/api/placements.py has.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedTypeConfig
metadata: {name: placements.scheduler.kubeadmiral.io}
spec:
  sourceType: {group: scheduler.kubeadmiral.io, version: v1alpha1, kind: Placement, pluralName: placements, scope: Namespaced}
  controllers: [[kubeadmiral.io/global-scheduler]]
  pathDefinition: {replicasSpec: spec.replicas, availableReplicasStatus: status.availableReplicas}
  statusCollection: {enabled: true, fields: [metadata.generation, spec.replicas, status]}
