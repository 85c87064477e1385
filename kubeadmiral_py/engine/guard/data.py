"""Rule 2: a stateful object leaves a cluster only with consent, and its replacement does not start before that."""

from collections.abc import Mapping, Set

from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.situation import Situation, share_out
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.template import as_count


def keep(
    situation: Situation, target: ScheduleResult, counts: Counts, before: Counts, protected: Set[str]
) -> tuple[Counts, set[str]]:
    """Counts in which only scaling down takes anything from the protected clusters, and those that this holds."""
    had, wanted = situation.replicas(before), situation.replicas(counts)
    # Argo CD deletes nothing from a cluster that it has lost, and must take the copy up again if that comes back.
    may_forget = not situation.workload.config.reaches_unready_clusters
    if may_forget and counts and not any(count > had.get(name, -1) for name, count in wanted.items()):
        protected = {name for name in protected if not situation.is_gone(name)}  # no replacement would start
    leaving = {name for name in protected if name in had and wanted.get(name, -1) < had[name]}
    leaving -= {name for name, count in counts.items() if count is None}  # a whole copy is smaller only by scaling down
    if not leaving:
        return counts, set()
    if situation.total is None or None in before.values():
        return _keep_copies(counts, before, leaving), leaving
    losses = {name: had[name] - wanted.get(name, 0) for name in leaving}
    released = sum(max(0, count - wanted.get(name, 0)) for name, count in had.items() if name not in leaving)
    unready = {name: count for name, count in losses.items() if name in situation.index.unready}
    cut = share_out(situation.scaled_down_by - released, unready, losses)
    # A cluster whose share reaches 0 stays listed, since its volumes are there.
    kept = {name: had[name] - cut[name] for name in leaving}
    holding = {name for name in leaving if cut[name] < losses[name] or situation.is_refused(name, target)}
    if not holding:
        return counts | kept, holding
    kept |= {name: min(count, had[name]) for name, count in wanted.items() if name in had and name not in leaving}
    gains = {name: count - had.get(name, 0) for name, count in wanted.items()}
    in_place = {name: count for name, count in gains.items() if name in had}
    missing = min(situation.total, target.most_replicas or situation.total) - sum(kept.values())
    # A new cluster gets only replicas that another has released. More would be a second, empty database.
    added = share_out(min(released, missing), gains)
    added += share_out(missing - added.total(), {name: count - added[name] for name, count in in_place.items()})
    return {name: kept.get(name, 0) + added[name] for name in (*kept, *added)}, holding


def _keep_copies(counts: Counts, before: Counts, leaving: Set[str]) -> Counts:
    """One new copy may start for each old one that is released."""
    released = len(before.keys() - counts.keys() - leaving)
    arriving = [name for name in counts if name not in before][:released]
    kept = {name: count for name, count in counts.items() if name in before or name in arriving}
    return kept | {name: before[name] for name in leaving}


def keep_ordinals(
    situation: Situation, target: ScheduleResult, counts: Counts, protected: Set[str]
) -> tuple[Counts, dict[str, int], set[str]]:
    """For a StatefulSet that is split by ordinal: the counts, each cluster's first ordinal, and the clusters held.

    Its replicas are not interchangeable. If one that is still wanted would leave its volume, every block stays.
    """
    first = as_count(situation.obj.template.ordinals_start) or 0
    stored, wanted = situation.obj.entries.starts(), situation.replicas(counts)

    def block(starts: Mapping[str, int], replicas: Mapping[str, int], name: str) -> range:
        start = starts.get(name, first)
        return range(max(start, first), min(start + replicas.get(name, 0), first + situation.workload.whole))

    old = {name: block(stored, situation.had, name) for name in situation.written}
    holding = set()
    for name in protected:
        new = block(target.starts, wanted, name)
        if old[name] and not (new and new.start <= old[name].start and old[name].stop <= new.stop):
            holding.add(name)
    if holding:
        starts = {name: old[name].start if old.get(name) else start for name, start in stored.items()}
        return {name: len(each) for name, each in old.items()}, starts, holding
    emptied = {name for name in protected if name not in counts and not situation.is_gone(name)}
    holding = {name for name in emptied if situation.is_refused(name, target)}
    starts = {name: stored[name] for name in emptied if name in stored} | dict(target.starts)
    return counts | dict.fromkeys(emptied, 0), starts, holding
