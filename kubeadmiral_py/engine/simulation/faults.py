"""Clusters as they would be after something that has not happened."""

import math
from dataclasses import replace

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.selectors import NO_EXECUTE, Taint

_DRAIN = Taint(keys.PREFIX + "drain", NO_EXECUTE, absolute=True)


def drained(cluster: Cluster) -> Cluster:
    """The cluster with a NoExecute taint that no workload can tolerate."""
    traits = cluster.traits
    hashes = traits.hashes._replace(taints=f"{traits.hashes.taints} drained")
    return replace(cluster, traits=replace(traits, taints=(*traits.taints, _DRAIN), hashes=hashes))


def failed(cluster: Cluster) -> Cluster:
    """The cluster, unready for so long that every grace period has run out."""
    return replace(cluster, traits=replace(cluster.traits, ready=False, ready_changed=-math.inf))
