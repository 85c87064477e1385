"""Keeping the Applications of an ApplicationSet that is switched to a new Placement, as in a rename.

Argo CD reads the Placement as soon as the ApplicationSet is edited, and deletes the Applications that it does not list.
So a Placement shows no generator its decisions before we have seen which Applications that generator has.
"""

from kubeadmiral_py.api import keys, placements
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import Cache
from kubeadmiral_py.argocd.conditions import BlockedError


def _labels(placement: Manifest | None) -> dict[str, str]:
    return placement["metadata"].get("labels", {}) if placement else {}


def has_label(placement: Manifest) -> bool:
    return keys.DECIDED_LABEL in _labels(placement)


def is_unclaimed(cache: Cache, placement: Manifest) -> bool:
    """Whether nothing reads the Placement yet, while there is an ApplicationSet that could be switched to it."""
    name = placement["metadata"]["name"]
    return bool(cache.application_sets) and not (cache.applications(name) or cache.selecting(name, _labels(placement)))


def may_have_been_read(cache: Cache, placement: Manifest) -> bool:
    """Whether Applications may have been made from its decisions. The label alone does not show that of one."""
    name = placement["metadata"]["name"]
    owners = {each.owner for each in cache.applications(name)}
    if has_label(placement) or (owners and not cache.application_sets):
        return True
    reading = owners.intersection(cache.selecting(name, _labels(placement)))
    return not all(each.waits_for_label for owner in reading for each in cache.application_sets[owner])


def readers(cache: Cache, placement: Manifest) -> list[str]:
    """The ApplicationSets that certainly select the Placement."""
    owners = cache.selecting(placement["metadata"]["name"], _labels(placement))
    return [owner for owner in owners if not any(each.is_templated for each in cache.application_sets[owner])]


def inherited(cache: Cache, placement: Manifest) -> list[Application]:
    """The Applications that an ApplicationSet made before it was switched to this Placement."""
    return [
        application
        for owner in readers(cache, placement)
        for application in cache.generated_by(owner)
        if not (application.deleting or _is_still_selected(cache, application))
    ]


def running(cache: Cache, placement: Manifest) -> list[Application]:
    """The Placement's own Applications and those that it has inherited, except any that are being deleted."""
    own = [each for each in cache.applications(placement["metadata"]["name"]) if not each.deleting]
    return own + inherited(cache, placement)


def applications(cache: Cache, name: str) -> list[Application]:
    """A Placement's own, with those that its decisions keep alive though they have its predecessor's label, or none."""
    if (placement := cache.placements.get(name)) is None:
        return cache.applications(name)
    decided = placements.decisions(placement)
    others = (each for each in inherited(cache, placement) if each.placement or cache.destination(each) in decided)
    return [*cache.applications(name), *others]


def _is_still_selected(cache: Cache, application: Application) -> bool:
    name = application.placement
    return bool(name) and application.owner in cache.selecting(name, _labels(cache.placements.get(name)))


def check_may_decide(cache: Cache, placement: Manifest) -> None:
    """Withholding the label is no protection from a generator that gives a name, so then the decisions wait."""
    if not is_unclaimed(cache, placement):
        return
    for owner, generators in cache.application_sets.items():
        if not all(each.waits_for_label for each in generators) and any(a.placement for a in cache.generated_by(owner)):
            why = f"{owner} does not select by the label {keys.DECIDED_LABEL}, and could be switched to it"
            raise BlockedError("NoApplicationSet", f"waiting for an ApplicationSet to select it, because {why}")
