apiVersion: v2
name: kubeadmiral-py
description: A global scheduler for fleets of Kubernetes clusters, compatible with KubeAdmiral's
type: application
version: 0.1.0
appVersion: 0.1.0
