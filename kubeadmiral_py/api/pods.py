"""What decides whether a member admits a pod, and which of its nodes can take it."""

from collections.abc import Container, Iterable, Mapping
from typing import Any

import msgspec

from kubeadmiral_py.api import limits, podspec, slim
from kubeadmiral_py.api.caches import sized_cache
from kubeadmiral_py.api.devices import Devices
from kubeadmiral_py.api.mergepatch import without_nulls
from kubeadmiral_py.api.podspec import PodSpec, Request
from kubeadmiral_py.api.selectors import (
    HOSTNAME_LABEL,
    NO_EXECUTE,
    NO_SCHEDULE,
    REQUIRED,
    Requirement,
    Taint,
    Term,
    Toleration,
    expression_problem,
)

_REQUIRED_TERMS = ("nodeAffinity", REQUIRED, "nodeSelectorTerms")


class _Rules(msgspec.Struct, array_like=True):
    selector: dict[str, str] | None = None
    terms: tuple[Term, ...] | None = None
    tolerations: tuple[Toleration, ...] | None = None
    extended: tuple[str, ...] | None = None  # the extended resources that it requests


class PodShape(msgspec.Struct, frozen=True, gc=False, cache_hash=True):
    """Pods of equal shape fit on the same nodes."""

    amounts: tuple[tuple[str, int], ...]
    rules: bytes = b""  # encoded, and empty for the many pods that have none
    slots: tuple[str, ...] = ()  # its host ports and anti-affinity: see `exclusive.py`
    devices: Devices = ()
    namespace: str = ""
    admission: bytes = b""  # the fields of its spec that a LimitRange or a ResourceQuota reads, encoded

    @classmethod
    def of(cls, spec: Mapping[str, Any] | PodSpec) -> "PodShape":
        """From a pod's `spec`. Raises ValueError if it cannot be read."""
        pod = spec if isinstance(spec, PodSpec) else podspec.read(spec, "spec")
        return cls.requesting(pod.full_request(), pod)

    @classmethod
    def requesting(cls, request: Request, pod: PodSpec) -> "PodShape":
        """Like `of`, for a caller that has computed the pod's request already."""
        amounts = tuple(sorted((name, amount) for name, amount in request.items() if amount > 0))
        extended = [name for name, _ in amounts if podspec.is_extended(name)]
        terms = podspec.dig(pod.affinity, _REQUIRED_TERMS)
        given = (pod.node_selector or None, terms, pod.tolerations or None, extended or None)
        rules = b"" if given == (None, None, None, None) else slim.encoded(without_nulls(given))
        _parsed(rules)
        return cls(amounts, rules)

    def in_workload(self, pod: PodSpec, namespace: str, slots: tuple[str, ...], devices: Devices) -> "PodShape":
        """A copy of this shape with the pod's namespace, slots, devices and admission fields filled in."""
        read = PodSpec(
            [podspec.Container(each.resources) for each in pod.containers or ()],
            [podspec.Container(each.resources, each.restart_policy) for each in pod.init_containers or ()],
            pod.overhead,
            pod.resources,
            priority_class_name=pod.priority_class_name,
            active_deadline_seconds=pod.active_deadline_seconds,
        )
        return PodShape(self.amounts, self.rules, slots, devices, namespace, msgspec.json.encode(read))

    @property
    def request(self) -> Request:
        return dict(self.amounts)

    def allows(self, labels: Mapping[str, str], taints: Iterable[Taint], omitted_labels: Container[str] = ()) -> bool:
        """Whether the pod may run on such a node. A requirement on a label that a report omits is met."""
        rules = _parsed(self.rules)
        for taint in taints:
            is_tolerated = any(toleration.tolerates(taint) for toleration in rules.tolerations or ())
            # The admission plugin ExtendedResourceToleration adds this toleration to the pod.
            is_tolerated |= taint.effect == NO_SCHEDULE and taint.key in (rules.extended or ())
            if taint.effect in (NO_SCHEDULE, NO_EXECUTE) and not is_tolerated:
                return False

        def meets(requirement: Requirement) -> bool:
            key = requirement.key
            if key not in labels and (key in omitted_labels or key == HOSTNAME_LABEL):
                return True
            return requirement.matches(labels.get(key))

        def matches(term: Term) -> bool:
            # As in kube-scheduler, an empty or invalid term matches no node. Reports have no names for matchFields.
            expressions = term.match_expressions
            is_valid = bool(expressions or term.match_fields) and not any(map(expression_problem, expressions))
            return is_valid and all(map(meets, expressions))

        selected = all(meets(Requirement(key, "In", (value,))) for key, value in (rules.selector or {}).items())
        return selected and (rules.terms is None or any(map(matches, rules.terms)))


@sized_cache(4 * limits.MIB)
def _parsed(rules: bytes) -> _Rules:
    if rules and (problem := limits.node_rules_problem(*msgspec.json.decode(rules)[:3])):
        raise limits.PodLimitError(f"the pod's {problem}")
    try:
        return msgspec.json.decode(rules or b"[]", type=_Rules)
    except msgspec.ValidationError as error:
        raise ValueError(f"its nodeSelector, affinity or tolerations: {error}") from None
