# Two jobs that each need both of us-1's nodes. The `batch` profile is in examples/profiles.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: ClusterPropagationPolicy
metadata: {name: batch}
spec: {schedulingMode: Duplicate, schedulingProfile: batch}
---
apiVersion: scheduling.k8s.io/v1
kind: PriorityClass
metadata: {name: urgent}
value: 1000
---
# It comes first, but has the lower priority, so it waits.
apiVersion: batch/v1
kind: Job
metadata:
  name: pretrain
  namespace: research
  labels: {kubeadmiral.io/cluster-propagation-policy-name: batch}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - {name: main, image: example.org/train:1, resources: {limits: {nvidia.com/gpu: "8"}}}
---
# It gets us-1.
apiVersion: batch/v1
kind: Job
metadata:
  name: release
  namespace: research
  labels: {kubeadmiral.io/cluster-propagation-policy-name: batch}
spec:
  parallelism: 2
  completions: 2
  template:
    spec:
      priorityClassName: urgent
      restartPolicy: Never
      tolerations: [{key: nvidia.com/gpu, operator: Exists}]
      containers:
      - {name: main, image: example.org/train:1, resources: {limits: {nvidia.com/gpu: "8"}}}
