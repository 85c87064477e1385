"""Things that limit a pod to one per node: a host port, or a required anti-affinity to pods like itself.

Each is named by a *slot*, such as `TCP/8080`. The scheduler and the agent derive the same names.
"""

import hashlib
from collections.abc import Iterator, Mapping
from typing import Any

import msgspec

from kubeadmiral_py.api.mergepatch import without_nulls
from kubeadmiral_py.api.podspec import PodSpec, dig
from kubeadmiral_py.api.selectors import HOSTNAME_LABEL, REQUIRED, Requirement, expression_problem

_ANTI_AFFINITY = "anti-affinity/"
_MOST_SLOTS = 32  # the rest are ignored; any one slot already limits the pod to one per node


class _Selector(msgspec.Struct, rename="camel"):
    match_labels: dict[str, str] = {}
    match_expressions: list[Requirement] = []


class _Term(msgspec.Struct, rename="camel"):
    topology_key: str = ""
    label_selector: _Selector | None = None
    namespaces: list[str] = []
    namespace_selector: Any = None
    match_label_keys: list[str] = []
    mismatch_label_keys: list[str] = []


def slots(pod: PodSpec, labels: Any, namespace: str, workload: str = "") -> tuple[str, ...]:
    """The slots of a pod with these labels. `workload` is the name of the workload whose template it is."""
    found = set(_host_ports(pod))
    if terms := dig(pod.affinity, ("podAntiAffinity", REQUIRED)):
        try:
            parsed = msgspec.convert(without_nulls(terms), list[_Term])
        except msgspec.ValidationError as error:
            raise ValueError(f"its podAntiAffinity: {error}") from None
        own = labels if isinstance(labels, dict) else {}
        found.update(filter(None, (_against_itself(term, own, namespace, workload) for term in parsed)))
    return tuple(sorted(found)[:_MOST_SLOTS]) if found else ()


def described(names: tuple[str, ...]) -> str:
    ports = [name for name in names if not name.startswith(_ANTI_AFFINITY)]
    return f"host port {ports[0]}" if ports else "its anti-affinity"


def _host_ports(pod: PodSpec) -> Iterator[str]:
    sidecars = [each for each in pod.init_containers or () if each.restart_policy == "Always"]
    for container in (*(pod.containers or ()), *sidecars):
        for port in container.ports if isinstance(container.ports, list) else ():
            if isinstance(port, dict):
                number = port.get("hostPort") or (pod.host_network is True and port.get("containerPort"))
                if number:
                    yield f"{port.get('protocol') or 'TCP'!s:.4}/{number!s:.5}"


def _against_itself(term: _Term, labels: Mapping[str, Any], namespace: str, workload: str) -> str | None:
    """The term's slot, if the term keeps the pod from the nodes of pods like itself."""
    selector = term.label_selector
    is_elsewhere = term.namespaces and namespace not in term.namespaces and term.namespace_selector is None
    if term.topology_key != HOSTNAME_LABEL or selector is None or is_elsewhere or term.mismatch_label_keys:
        return None
    requirements = [Requirement(key, "In", (value,)) for key, value in selector.match_labels.items()]
    requirements += selector.match_expressions
    for each in requirements:
        # Controllers label their pods with the workload's name, under keys such as `job-name` and `ray.io/cluster`.
        is_added = each.operator == "In" and ("/" in each.key or each.key == "job-name")
        value = labels.get(each.key, workload if is_added else None)
        if expression_problem(each) or not each.matches(None if value is None else str(value)):
            return None
    listed = sorted((each.key, each.operator, sorted(each.values)) for each in requirements)
    identity = msgspec.json.encode((namespace, listed, workload if term.match_label_keys else ""))
    return _ANTI_AFFINITY + hashlib.blake2b(identity, digest_size=5).hexdigest()
