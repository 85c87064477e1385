"""`status.dropped`: the clusters that have left a Placement's decisions, until their Applications are being deleted.

It is written together with the decisions. So even after a restart, the bridge can tell an Application that the guard
has let go from one that the decisions never listed, such as that of an ApplicationSet which was switched to them.
"""

from kubeadmiral_py.api import placements, times
from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.argocd import adoption
from kubeadmiral_py.argocd.applications import Application
from kubeadmiral_py.argocd.cache import Cache

# Argo CD may still be creating an Application from the earlier decisions, or our watch may not have shown it yet.
_MARGIN = 120.0


def stored(placement: Manifest) -> list[Manifest]:
    entries: list[Manifest] = placement["status"].get("dropped", [])
    return entries


def after(cache: Cache, placement: Manifest, decisions: dict[str, int], now: float) -> list[Manifest]:
    """The entries to publish with these decisions."""
    leaving = placements.decisions(placement).keys() - decisions.keys()
    if not (leaving or stored(placement)):
        return []
    running = _by_cluster(cache, placement)
    entries = {
        entry["clusterName"]: entry
        for entry in stored(placement)
        if entry["clusterName"] not in decisions and (now < _end(entry) or _covered(running, entry))
    }
    for cluster in leaving:
        names = sorted(each.name for each in running.get(cluster, ()))
        entries[cluster] = {"clusterName": cluster, "time": times.format_time(now), "applications": names}
    return [entries[cluster] for cluster in sorted(entries)]


def applications(cache: Cache, placement: Manifest, entries: list[Manifest]) -> list[Application]:
    """The Applications that these entries have let go, and that Argo CD has yet to delete."""
    running = _by_cluster(cache, placement) if entries else {}
    return [application for entry in entries for application in _covered(running, entry)]


def next_end(placement: Manifest, now: float) -> float | None:
    """When an entry can next be removed without any event."""
    return min((end for end in map(_end, stored(placement)) if end > now), default=None)


def _by_cluster(cache: Cache, placement: Manifest) -> dict[str | None, list[Application]]:
    found: dict[str | None, list[Application]] = {}
    for application in adoption.running(cache, placement):
        found.setdefault(cache.destination(application), []).append(application)
    return found


def _covered(running: dict[str | None, list[Application]], entry: Manifest) -> list[Application]:
    time = times.parse_time(entry["time"])
    return [
        each
        for each in running.get(entry["clusterName"], ())
        if each.name in entry["applications"] or abs(times.parse_time(each.created) - time) <= _MARGIN
    ]


def _end(entry: Manifest) -> float:
    return times.parse_time(entry["time"]) + _MARGIN
