"""The label plugins of the classic scheduler policies."""

import numpy as np
from pydantic import Field

from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import Requirement
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import MAX_SCORE, Plugin
from kubeadmiral_py.engine.framework.verdict import Verdict
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Indices, Mask
from kubeadmiral_py.engine.plugins.affinity import meeting_all

_GROUP_LABEL = "app.kubernetes.io/part-of"


class LabelsPresenceArgs(Model):
    """The labels that a cluster must all have, or must all lack."""

    labels: list[str] = Field(min_length=1)
    presence: bool


class LabelPreferenceArgs(Model):
    """The label whose presence, or absence, is preferred."""

    label: str
    presence: bool


class ServiceAffinityArgs(Model):
    """The cluster labels to agree on, and the workload label that defines a group."""

    labels: list[str] = Field(min_length=1)
    group_label: str = _GROUP_LABEL


class ServiceAntiAffinityArgs(Model):
    """The cluster label to spread over, and the workload label that defines a group."""

    label: str
    group_label: str = _GROUP_LABEL


def _presence(index: FleetIndex, labels: list[str], presence: bool) -> Mask:
    return meeting_all(index, (Requirement(key, "Exists" if presence else "DoesNotExist") for key in labels))


def labels_presence(_: str, args: LabelsPresenceArgs) -> Plugin:
    """Filter clusters by whether they have some labels, whatever the values."""
    reason = f"cluster(s) {'lacked' if args.presence else 'had'} one of the labels {', '.join(args.labels)}"
    return Plugin(filter=lambda cycle, _: Verdict(_presence(cycle.index, args.labels, args.presence), reason))


def label_preference(_: str, args: LabelPreferenceArgs) -> Plugin:
    """Score clusters by whether they have a label, whatever its value."""

    def score(cycle: CycleState, feasible: Indices) -> Column:
        return _presence(cycle.index, [args.label], args.presence)[feasible].astype(np.int64) * MAX_SCORE

    return Plugin(score=score)


def service_affinity(_: str, args: ServiceAffinityArgs) -> Plugin:
    """Keep a group's workloads on clusters with the same label values as its oldest workload's cluster."""

    def filter_clusters(cycle: CycleState, _: Mask) -> Verdict:
        index = cycle.index
        anchor = index.positions.get(cycle.assume_cache.peers.first_cluster(cycle.workload.source, args.group_label))
        known = ({} if anchor is None else index.traits[anchor].labels) | cycle.workload.settings.selector
        wanted = {key: known[key] for key in args.labels if key in known}
        passed = meeting_all(index, (Requirement(key, "In", (value,)) for key, value in wanted.items()))
        shown = ", ".join(f"{key}={value}" for key, value in wanted.items())
        return Verdict(passed, f"cluster(s) didn't match the service affinity {shown}")

    return Plugin(filter=filter_clusters, reads_peers=True)


def service_anti_affinity(_: str, args: ServiceAntiAffinityArgs) -> Plugin:
    """Prefer the label values under which the workload's group has the fewest replicas."""

    def score(cycle: CycleState, feasible: Indices) -> Column:
        values, codes = cycle.index.label_codes(args.label)
        replicas = cycle.index.column(cycle.assume_cache.peers.replicas(cycle.workload.source, args.group_label))[
            feasible
        ]
        codes, total = codes[feasible], int(replicas.sum())
        by_value = np.zeros(len(values), np.int64)
        np.add.at(by_value, codes, replicas)
        return np.where(codes == 0, 0, MAX_SCORE * (total - by_value[codes]) // total if total else MAX_SCORE)

    return Plugin(score=score, reads_peers=True)
