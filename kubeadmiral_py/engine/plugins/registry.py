"""The built-in plugins by name, and those that run by default."""

from kubeadmiral_py.engine.plugins import affinity, basic, resources, selection, taints
from kubeadmiral_py.engine.plugins.contracts import Plugin

BUILT_IN = {
    "APIResources": Plugin(filter=basic.api_resources),
    "TaintToleration": Plugin(filter=taints.filter_taints, score=taints.score_taints),
    "PlacementFilter": Plugin(filter=basic.placement_list),
    "ClusterAffinity": Plugin(filter=affinity.filter_affinity, score=affinity.score_affinity),
    "ClusterReady": Plugin(filter=basic.ready),
    "ClusterTerminating": Plugin(filter=basic.terminating),
    "ClusterEvicted": Plugin(filter=basic.evicted),
    "KatalystResourcesExist": Plugin(filter=resources.katalyst_exists),
    "ClusterResourcesFit": Plugin(filter=resources.fit),
    "ClusterResourcesBalancedAllocation": Plugin(score=resources.balanced_allocation),
    "ClusterResourcesLeastAllocated": Plugin(score=resources.least_allocated),
    "ClusterResourcesMostAllocated": Plugin(score=resources.most_allocated),
    "PrioritySort": Plugin(select=selection.priority_sort),
    "MaxCluster": Plugin(select=selection.max_cluster),
    # The policy's replicasStrategy chooses between these two; a profile cannot.
    "ClusterCapacityWeight": Plugin(),
    "PreferenceBinPack": Plugin(),
}

_DEFAULTS = {
    "filter": (
        "APIResources",
        "TaintToleration",
        "PlacementFilter",
        "ClusterAffinity",
        "ClusterReady",
        "ClusterTerminating",
        "ClusterEvicted",
    ),
    "score": (
        "TaintToleration",
        "ClusterResourcesBalancedAllocation",
        "ClusterResourcesLeastAllocated",
        "ClusterAffinity",
    ),
    "select": ("PrioritySort", "MaxCluster"),
}


def defaults(stage: str, katalyst: bool) -> tuple[str, ...]:
    return (*_DEFAULTS[stage], "KatalystResourcesExist") if katalyst and stage == "filter" else _DEFAULTS[stage]
