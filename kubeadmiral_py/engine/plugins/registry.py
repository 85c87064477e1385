"""The built-in plugins by name, and those that run by default."""

from collections.abc import Callable
from typing import Any

from kubeadmiral_py.api.calls import ExtenderArgs
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.engine.framework.hooks import Hooks
from kubeadmiral_py.engine.framework.interfaces import Plugin
from kubeadmiral_py.engine.framework.strategy import Strategy
from kubeadmiral_py.engine.plugins import affinity, basic, labels, remote, resources, selection, taints
from kubeadmiral_py.engine.plugins.failover import Failover, FailoverArgs
from kubeadmiral_py.engine.plugins.lock_policy import LockPolicy, LockPolicyArgs
from kubeadmiral_py.engine.plugins.replicas.even_spread import EvenSpread, EvenSpreadArgs
from kubeadmiral_py.engine.plugins.replicas.max_fill_up import MaxFillUp, MaxFillUpArgs
from kubeadmiral_py.engine.plugins.replicas.ordinals import Ordinals, OrdinalsArgs
from kubeadmiral_py.engine.plugins.replicas.proportional import Proportional

_FIXED = {
    "APIResources": Plugin(filter=basic.api_resources, reads_status=True),
    "TaintToleration": Plugin(filter=taints.filter_taints, score=taints.score_taints),
    "PlacementFilter": Plugin(filter=basic.placement_list),
    "ClusterAffinity": Plugin(filter=affinity.filter_affinity, score=affinity.score_affinity),
    "ClusterReady": Plugin(filter=basic.ready, reads_status=True),
    "ClusterTerminating": Plugin(filter=basic.terminating),
    "ClusterEvicted": Plugin(filter=basic.evicted),
    "KatalystResourcesExist": Plugin(filter=resources.katalyst_exists, reads_status=True),
    "ClusterResourcesFit": Plugin(filter=resources.fit, reads_status=True),
    "ClusterResourcesBalancedAllocation": Plugin(score=resources.balanced_allocation),
    "ClusterResourcesLeastAllocated": Plugin(score=resources.least_allocated),
    "ClusterResourcesMostAllocated": Plugin(score=resources.most_allocated),
    "PrioritySort": Plugin(select=selection.priority_sort),
    "MaxCluster": Plugin(select=selection.max_cluster),
    # The policy's replicasStrategy chooses between these two; a profile cannot.
    "ClusterCapacityWeight": Plugin(),
    "PreferenceBinPack": Plugin(),
}
_CONFIGURED: dict[str, tuple[type[Model], Callable[[str, Any], Plugin]]] = {
    "LabelsPresence": (labels.LabelsPresenceArgs, labels.labels_presence),
    "LabelPreference": (labels.LabelPreferenceArgs, labels.label_preference),
    "ServiceAffinity": (labels.ServiceAffinityArgs, labels.service_affinity),
    "ServiceAntiAffinity": (labels.ServiceAntiAffinityArgs, labels.service_anti_affinity),
    "Extender": (ExtenderArgs, remote.extender),
}
# These belong to no stage: an entry in pluginConfig switches them on.
STRATEGIES: dict[str, tuple[type[Model], Callable[[Any], Strategy]]] = {
    "Proportional": (Model, Proportional),
    "EvenSpread": (EvenSpreadArgs, EvenSpread),
    "MaxFillUp": (MaxFillUpArgs, MaxFillUp),
    "Ordinals": (OrdinalsArgs, Ordinals),
}
HOOKS: dict[str, tuple[type[Model], Callable[[Any], Hooks]]] = {
    "Failover": (FailoverArgs, Failover),
    "LockPolicy": (LockPolicyArgs, LockPolicy),
}
_ARGUMENTS = {name: entry[0] for name, entry in (*_CONFIGURED.items(), *STRATEGIES.items(), *HOOKS.items())}
NAMES = frozenset({*_FIXED, *_ARGUMENTS})
SCORING = frozenset({"LabelPreference", "ServiceAntiAffinity", "Extender", *(n for n, p in _FIXED.items() if p.score)})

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


def arguments(implementation: str) -> type[Model]:
    return _ARGUMENTS.get(implementation, Model)


def build(name: str, implementation: str, args: Model) -> Plugin:
    if implementation in _CONFIGURED:
        return _CONFIGURED[implementation][1](name, args)
    return _FIXED.get(implementation, Plugin())
