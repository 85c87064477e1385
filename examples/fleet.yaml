# Four member clusters. KubeAdmiral's cluster controller keeps `status` up to date on a real control plane.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: eu-1
  labels: {region: eu, topology.kubernetes.io/zone: eu-a}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "200", memory: 800Gi}
    available: {cpu: "120", memory: 480Gi}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
  - {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  - {version: v1, kind: ConfigMap, pluralName: configmaps, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: eu-2
  labels: {region: eu, topology.kubernetes.io/zone: eu-b}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "100", memory: 400Gi}
    available: {cpu: "80", memory: 320Gi}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
  - {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  - {version: v1, kind: ConfigMap, pluralName: configmaps, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-1
  labels: {region: us, topology.kubernetes.io/zone: us-a}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "200", memory: 800Gi}
    available: {cpu: "150", memory: 600Gi}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
  - {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  - {version: v1, kind: ConfigMap, pluralName: configmaps, scope: Namespaced}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata:
  name: us-2
  labels: {region: us, topology.kubernetes.io/zone: us-b}
status:
  conditions:
  - {type: Joined, status: "True"}
  - {type: Ready, status: "True"}
  resources:
    allocatable: {cpu: "100", memory: 400Gi}
    available: {cpu: "30", memory: 120Gi}
  apiResourceTypes:
  - {group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}
  - {group: apps, version: v1, kind: StatefulSet, pluralName: statefulsets, scope: Namespaced}
  - {version: v1, kind: ConfigMap, pluralName: configmaps, scope: Namespaced}
