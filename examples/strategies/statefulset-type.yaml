# Lets Divide split a StatefulSet. KubeAdmiral's own type config has no `replicasSpec`, so every cluster gets every replica.
# If your control plane has `statefulsets.apps` already, add only that field, and keep its other controllers.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedTypeConfig
metadata: {name: statefulsets.apps}
spec:
  sourceType: {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  pathDefinition: {replicasSpec: spec.replicas}
  controllers:
  - [kubeadmiral.io/global-scheduler]
  - [kubeadmiral.io/overridepolicy-controller]
