"""Reading which Placements an ApplicationSet's generators select."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import msgspec

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.gojson import Value
from kubeadmiral_py.api.selectors import Requirement, expression_problem


class _Selector(Value, frozen=True):
    match_labels: dict[str, str] | None = None
    match_expressions: tuple[Requirement, ...] | None = None


class _Decisions(Value, frozen=True):
    """A `clusterDecisionResource` generator."""

    name: str = ""
    label_selector: _Selector | None = None


class Generator(NamedTuple):
    """How one generator chooses Placements."""

    placement: str  # the only one that it can select, or empty if that takes their labels to tell
    requirements: tuple[Requirement, ...]
    is_templated: bool  # an enclosing matrix fills in its selector, so it may select any
    is_being_deleted: bool  # its ApplicationSet is

    @property
    def waits_for_label(self) -> bool:
        """Whether it fails, and so deletes nothing, while the Placement lacks the label `decided`."""
        return any(each.key == keys.DECIDED_LABEL and not each.matches(None) for each in self.requirements)

    def selects(self, name: str, labels: dict[str, str]) -> bool:
        """Whether it selects that Placement, once it has decisions."""
        labels = labels | {keys.DECIDED_LABEL: name}
        return self.placement in ("", name) and all(each.matches(labels.get(each.key)) for each in self.requirements)


def generators(body: msgspec.Raw) -> tuple[Generator, ...]:
    """The generators that read decisions, including those inside a matrix or a merge."""
    manifest = msgspec.json.decode(body)
    is_being_deleted = "deletionTimestamp" in manifest["metadata"]
    return tuple(_generator(each, is_being_deleted=is_being_deleted) for each in _find(manifest.get("spec")))


def _find(holder: Any) -> Iterator[_Decisions]:
    for each in (isinstance(holder, dict) and holder.get("generators")) or ():
        if isinstance(each, dict):
            if given := each.get("clusterDecisionResource"):
                yield msgspec.convert(given, _Decisions)
            yield from _find(each.get("matrix") or each.get("merge"))


def _generator(given: _Decisions, *, is_being_deleted: bool) -> Generator:
    selector = given.label_selector or _Selector()
    labels = selector.match_labels or {}
    listed = (*(Requirement(key, "In", (value,)) for key, value in labels.items()), *(selector.match_expressions or ()))
    name = given.name or labels.get(keys.DECIDED_LABEL, "")
    # A template is no valid label value. What remains of it is that the label must exist.
    requirements = tuple(Requirement(each.key, "Exists") if expression_problem(each) else each for each in listed)
    return Generator(
        "" if "{{" in name else name, requirements, "{{" in name or requirements != listed, is_being_deleted
    )
