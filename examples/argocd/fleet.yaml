# Only for trying the examples with no cluster: kubeadmiral-py schedule -f examples/argocd
# Do not apply it. On a hub, `kubeadmiral-py argocd` makes these from Argo CD's cluster Secrets.
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-1, labels: {region: europe}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: eu-2, labels: {region: europe}}
---
apiVersion: core.kubeadmiral.io/v1alpha1
kind: FederatedCluster
metadata: {name: us-1, labels: {region: america}}
