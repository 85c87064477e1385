"""An object's `spec.placements` and `spec.overrides`: reading our entry in each, and replacing it among the others'."""

from collections.abc import Mapping
from sys import intern
from typing import Any

import msgspec

from kubeadmiral_py.api import keys, podspec, slim
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.engine.model.template import as_count

# Each cluster's replicas, or None where the workload is duplicated.
Counts = dict[str, int | None]

_ORDINALS = "/spec/ordinals"
_COMPLETIONS = "/spec/completions"


class _Cluster(msgspec.Struct):
    cluster: str


class _Patch(msgspec.Struct):
    path: str


class _PatchedCluster(_Cluster):
    patches: list[_Patch] | None = None


class PlacementEntry(msgspec.Struct):
    """One controller's item in `spec.placements`, used to check its shape."""

    controller: str
    placement: list[_Cluster] | None = None


class OverrideEntry(msgspec.Struct):
    """One controller's item in `spec.overrides`, used to check its shape."""

    controller: str
    clusters: list[_PatchedCluster] | None = None


class Entries(msgspec.Struct, frozen=True, gc=False):
    """Every controller's placements and overrides, kept encoded. `placed` lists the clusters in our entry."""

    placed: tuple[str, ...]
    encoded: bytes

    @classmethod
    def of(cls, placements: list[Manifest] | None, overrides: list[Manifest] | None) -> "Entries":
        if not placements and not overrides:
            return _EMPTY
        placed = tuple(intern(item["cluster"]) for item in _ours(placements or [], "placement"))
        return cls(placed, slim.encoded((placements or [], overrides or [])))

    def lists(self) -> list[list[Manifest]]:
        """The placements and the overrides, with every controller's entries."""
        decoded: list[list[Manifest]] = msgspec.json.decode(self.encoded)
        return decoded

    def by_controller(self) -> dict[str, list[str]]:
        """The clusters that each controller places the object on."""
        found: dict[str, list[str]] = {}
        for entry in self.lists()[0]:
            found.setdefault(entry["controller"], []).extend(each["cluster"] for each in entry.get("placement") or ())
        return found

    def union(self) -> set[str]:
        """The clusters that any controller places the object on, to all of which KubeAdmiral delivers it."""
        return set().union(*self.by_controller().values())

    def patches(self) -> dict[str, list[Manifest]]:
        """Our patches, by cluster."""
        _, overrides = self.lists()
        return {item["cluster"]: item.get("patches") or [] for item in _ours(overrides, "clusters")}

    def counts(self, pointer: str) -> Counts:
        """Each placed cluster's replicas, from our override of the field at the JSON pointer."""
        counts: Counts = dict.fromkeys(self.placed)
        if counts and pointer:
            for cluster, patches in self.patches().items():
                replaced = [p for p in patches if p["path"] == pointer and p.get("op") in ("replace", "", None)]
                if replaced and cluster in counts:
                    counts[cluster] = as_count(replaced[0].get("value"))
        return counts

    def written_counts(self) -> Counts:
        """Each cluster's count from our first override, for callers that do not have the type config."""
        counts: Counts = dict.fromkeys(self.placed)
        for cluster, patches in self.patches().items():
            if patches and cluster in counts:
                counts[cluster] = as_count(patches[0].get("value"))
        return counts

    def overridden_counts(self, pointer: str) -> dict[str, int]:
        """The replicas that other controllers' overrides set. KubeAdmiral applies those after ours."""
        others = (entry for entry in self.lists()[1] if entry["controller"] != keys.SCHEDULER)
        return {
            item["cluster"]: count
            for entry in others
            for item in entry.get("clusters") or ()
            for patch in item.get("patches") or ()
            if patch["path"] == (pointer or "/spec/replicas") and (count := as_count(patch.get("value"))) is not None
        }

    def starts(self) -> dict[str, int]:
        """Each cluster's first ordinal."""
        return {name: as_count(podspec.dig(value, ("start",))) or 0 for name, value in self._values(_ORDINALS).items()}

    def completions(self) -> dict[str, int]:
        """Each cluster's share of a Job's completions."""
        return {name: as_count(value) or 0 for name, value in self._values(_COMPLETIONS).items()}

    def _values(self, path: str) -> dict[str, Any]:
        if path.encode() not in self.encoded:
            return {}
        return {name: p.get("value") for name, patches in self.patches().items() for p in patches if p["path"] == path}

    def spec_patch(
        self, counts: Mapping[str, int | None], pointer: str, starts: Mapping[str, int], completions: Mapping[str, int]
    ) -> Manifest | None:
        """The merge patch for `spec` that makes `counts` our entries, or None if they already are."""
        placements, overrides = self.lists()
        ordered = sorted(counts)
        placement = [{"cluster": name} for name in ordered]
        clusters: list[Manifest] = [
            {"cluster": name, "patches": [{"op": "replace", "path": pointer, "value": counts[name]}]}
            for name in ordered
            if counts[name] is not None
        ]
        for item in clusters:
            if item["cluster"] in starts:
                item["patches"].append({"op": "add", "path": _ORDINALS, "value": {"start": starts[item["cluster"]]}})
            if item["cluster"] in completions:
                item["patches"].append({"op": "replace", "path": _COMPLETIONS, "value": completions[item["cluster"]]})
        new_placements = _replaced(placements, "placement", placement)
        new_overrides = _replaced(overrides, "clusters", clusters)
        if (new_placements, new_overrides) == (placements, overrides):
            return None
        return {"placements": new_placements or None, "overrides": new_overrides or None}

    def with_entry(self, patch: Manifest | None, controller: str, clusters: list[str]) -> Manifest | None:
        """A patch from `spec_patch`, amended so that it also sets another controller's placement."""
        if self.by_controller().get(controller, []) == clusters:
            return patch
        placements, overrides = (patch["placements"] or [], patch["overrides"]) if patch else self.lists()
        placement = [{"cluster": name} for name in clusters]
        placements = _replaced(placements, "placement", placement, controller)
        return {"placements": placements or None, "overrides": overrides or None}


_EMPTY = Entries((), b"[[],[]]")


def _ours(listed: list[Manifest], field: str) -> list[Any]:
    return next((entry.get(field) or [] for entry in listed if entry["controller"] == keys.SCHEDULER), [])


def _replaced(listed: list[Manifest], field: str, items: list[Manifest], by: str = keys.SCHEDULER) -> list[Manifest]:
    position = next((i for i, entry in enumerate(listed) if entry["controller"] == by), len(listed))
    ours = [{"controller": by, field: items}] if items else []
    return [*listed[:position], *ours, *listed[position + 1 :]]
