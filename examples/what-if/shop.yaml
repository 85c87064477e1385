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
