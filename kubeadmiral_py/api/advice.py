"""Advice that both the controller and the commands give."""

NO_CLUSTERS = (
    "this API server has no FederatedCluster; KubeAdmiral runs an API server of its own, "
    "so check that the kubeconfig names that one and not the hosting cluster's"
)
