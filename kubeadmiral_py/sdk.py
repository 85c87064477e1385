"""The kit for writing a scheduler plugin. See docs/writing-a-plugin.md."""

from kubeadmiral_py.remote.sdk.calling import Refusal
from kubeadmiral_py.remote.sdk.extender import Extender
from kubeadmiral_py.remote.sdk.models import Binding, Cluster, ClusterScore, Node, Pod, SchedulingUnit
from kubeadmiral_py.remote.sdk.plugin import Plugin
from kubeadmiral_py.remote.sdk.server import application, serve

__all__ = [
    "Binding",
    "Cluster",
    "ClusterScore",
    "Extender",
    "Node",
    "Plugin",
    "Pod",
    "Refusal",
    "SchedulingUnit",
    "application",
    "serve",
]
