---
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
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: anywhere, namespace: shop}
spec:
  schedulingMode: Divide
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: us-only, namespace: shop}
spec:
  schedulingMode: Divide
  clusterSelector: {region: us}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: PropagationPolicy
metadata: {name: pacific, namespace: shop}
spec:
  schedulingMode: Divide
  placement:
  - {cluster: us-2, preferences: {weight: 3}}
  - {cluster: ap-2, preferences: {weight: 1}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: web, namespace: shop, labels: {kubeadmiral.io/propagation-policy-name: anywhere}}
spec:
  replicas: 90
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      containers:
      - {name: web, image: "example.org/shop/web:1.0", resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: search, namespace: shop, labels: {kubeadmiral.io/propagation-policy-name: anywhere}}
spec:
  replicas: 36
  selector: {matchLabels: {app: search}}
  template:
    metadata: {labels: {app: search}}
    spec:
      containers:
      - {name: search, image: "example.org/shop/search:1.0", resources: {requests: {cpu: "2", memory: 8Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: media, namespace: shop, labels: {kubeadmiral.io/propagation-policy-name: pacific}}
spec:
  replicas: 40
  selector: {matchLabels: {app: media}}
  template:
    metadata: {labels: {app: media}}
    spec:
      containers:
      - {name: media, image: "example.org/shop/media:1.0", resources: {requests: {cpu: "1", memory: 2Gi}}}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: payments, namespace: shop, labels: {kubeadmiral.io/propagation-policy-name: us-only}}
spec:
  replicas: 12
  selector: {matchLabels: {app: payments}}
  template:
    metadata: {labels: {app: payments}}
    spec:
      containers:
      - {name: payments, image: "example.org/shop/payments:1.0", resources: {requests: {cpu: "1", memory: 4Gi}}}
