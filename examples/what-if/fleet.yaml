# Six clusters in three regions. To see what losing one region does:
#   kubeadmiral-py what-if -f examples/what-if --lose region=us --html what-if.html
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: ap-1, labels: {region: ap}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "160", memory: 640Gi}
    available: {cpu: "70", memory: 330Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: ap-2, labels: {region: ap}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "80", memory: 320Gi}
    available: {cpu: "22", memory: 150Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-1, labels: {region: eu}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "240", memory: 960Gi}
    available: {cpu: "150", memory: 560Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-2, labels: {region: eu}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "120", memory: 480Gi}
    available: {cpu: "64", memory: 290Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: us-1, labels: {region: us}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "240", memory: 960Gi}
    available: {cpu: "130", memory: 520Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: us-2, labels: {region: us}}
status:
  conditions: [{type: Joined, status: "True"}, {type: Ready, status: "True"}]
  resources:
    allocatable: {cpu: "120", memory: 480Gi}
    available: {cpu: "60", memory: 260Gi}
  apiResourceTypes: [{group: apps, version: v1, kind: Deployment, pluralName: deployments, scope: Namespaced}]
