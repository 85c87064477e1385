# A team that must stay in Europe, and may request 8 GPUs in all.
apiVersion: scheduler.kubeadmiral.io/v1alpha1
kind: PlacementLimit
metadata: {name: team, namespace: vision}
spec:
  clusterSelector: {matchLabels: {region: eu}}
  quota: {nvidia.com/gpu: "8"}
---
# It takes 6 of them.
apiVersion: batch/v1
kind: Job
metadata:
  name: finetune
  namespace: vision
  labels: {kubeadmiral.io/cluster-propagation-policy-name: batch}
spec:
  parallelism: 3
  completions: 3
  template:
    spec:
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - {name: main, image: example.org/train:1, resources: {limits: {nvidia.com/gpu: "2"}}}
---
# eu-1 has room for it, but the quota has not.
apiVersion: batch/v1
kind: Job
metadata:
  name: sweep
  namespace: vision
  labels: {kubeadmiral.io/cluster-propagation-policy-name: batch}
spec:
  parallelism: 4
  completions: 4
  template:
    spec:
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - {name: main, image: example.org/train:1, resources: {limits: {nvidia.com/gpu: "1"}}}
