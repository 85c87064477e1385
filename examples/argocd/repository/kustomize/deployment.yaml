apiVersion: apps/v1
kind: Deployment
metadata:
  name: web
spec:
  replicas: 1 # the ApplicationSet sets it
  selector:
    matchLabels: {app: web}
  template:
    metadata:
      labels: {app: web}
    spec:
      containers:
      - name: main
        image: registry.k8s.io/pause:3.10
        resources:
          requests: {cpu: 100m, memory: 64Mi}
