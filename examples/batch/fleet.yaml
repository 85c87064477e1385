# Two GPU clusters, and what their agents report: see docs/batch.md. A report counts for five minutes, hence --now.
#   kubeadmiral-py schedule -f examples/batch -f examples/profiles --now 2026-01-01T00:00:00Z
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-1, labels: {region: eu}}
---
# 16 GPUs are free, but no more than 2 on any node.
apiVersion: scheduler.kubeadmiral.io/v1alpha1
kind: NodeReport
metadata: {name: eu-1}
status:
  observedAt: "2026-01-01T00:00:00Z"
  nodes:
  - count: 8
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
    free: {cpu: "24", memory: 192Gi, nvidia.com/gpu: "2", pods: "101"}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: us-1, labels: {region: us}}
---
# 16 GPUs are free, on two empty nodes.
apiVersion: scheduler.kubeadmiral.io/v1alpha1
kind: NodeReport
metadata: {name: us-1}
status:
  observedAt: "2026-01-01T00:00:00Z"
  nodes:
  - count: 2
    taints: [{key: nvidia.com/gpu, effect: NoSchedule}]
    allocatable: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
    free: {cpu: "96", memory: 768Gi, nvidia.com/gpu: "8", pods: "110"}
