apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
  namespace: shop
  labels:
    kubeadmiral.io/propagation-policy-name: europe
spec:
  replicas: 10
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: web
        image: example.org/shop/web:1.0
        resources:
          requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: checkout
  namespace: shop
  labels:
    kubeadmiral.io/propagation-policy-name: transatlantic
spec:
  replicas: 6
  selector:
    matchLabels: {app: checkout}
  template:
    metadata:
      labels: {app: checkout}
    spec:
      containers:
      - name: checkout
        image: example.org/shop/checkout:1.0
        resources:
          requests: {cpu: 500m, memory: 256Mi}
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: settings
  namespace: shop
  labels:
    kubeadmiral.io/cluster-propagation-policy-name: everywhere
data:
  currency: EUR
