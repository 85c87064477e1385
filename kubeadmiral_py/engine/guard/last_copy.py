"""Rule 1: the last copy stays, and so does every replica that the target gives no other place."""

from collections.abc import Mapping

from kubeadmiral_py.engine.framework.result import ScheduleResult
from kubeadmiral_py.engine.guard.situation import Situation, share_out
from kubeadmiral_py.engine.model.entries import Counts


def keep(situation: Situation, target: ScheduleResult, counts: Counts) -> tuple[Counts, set[str]]:
    """The counts to aim for instead, and the clusters that keep something only because of this rule."""
    keepers = [name for name in situation.losing(counts) if not situation.is_gone(name)]
    if not (counts or keepers):  # a cluster that is being deleted may hold the last copy for a long time yet
        keepers = [name for name in situation.written if name in situation.index.positions]
    is_kept_at_zero = situation.total and target.most_replicas == 0 and not any(situation.had.values())  # by a quota
    if situation.total == 0 or is_kept_at_zero:
        return _at_zero(situation, target, counts, keepers)
    keepers = [name for name in keepers if name not in situation.consent]
    wanted = situation.replicas(counts)
    if situation.total is None:
        # A closed cluster cannot grow to a whole copy, so the copies that remain may add up to less than one.
        had = sum(situation.had.values())
        is_cut_by_quota = target.most_replicas is not None and target.most_replicas < had
        least = 1 if is_cut_by_quota else max(1, situation.workload.whole)
        is_last = not counts or sum(wanted.values()) < min(least, had)
        return (
            (counts | {name: situation.written[name] for name in keepers}, set(keepers)) if is_last else (counts, set())
        )
    current, unready = situation.replicas(situation.workload.current), situation.index.unready
    lost = {name: situation.had[name] - wanted.get(name, 0) for name in keepers}
    live = {name: count for name, count in lost.items() if name not in unready}
    # During a move, the clusters that it was going to come first, so that the move is not undone.
    staying = {name: min(count, current.get(name, 0) - wanted.get(name, 0)) for name, count in live.items()}
    kept = share_out(_owed(situation, target, wanted) - sum(wanted.values()), staying, live, lost)
    if not counts and not kept:
        return {name: situation.written[name] for name in keepers}, set(keepers)
    return counts | {name: wanted.get(name, 0) + count for name, count in kept.items()}, set(kept)


def _owed(situation: Situation, target: ScheduleResult, wanted: Mapping[str, int]) -> int:
    """How many replicas must still have a place: those that had one, up to the number that the workload may have."""
    placed = sum(situation.had.values())
    if (move := situation.workload.move) and not target.pending:
        origin, end = (sum(situation.replicas(each).values()) for each in (move.origin, move.target))
        placed = min(placed, max(origin, end, placed - end))  # the surge is owed a place only while replicas lack one
    allowed = target.most_replicas if target.most_replicas and any(wanted.values()) else placed
    return min(placed, allowed, situation.total or 0)


def _at_zero(
    situation: Situation, target: ScheduleResult, counts: Counts, keepers: list[str]
) -> tuple[Counts, set[str]]:
    """A workload that is scaled to 0 keeps its clusters. It leaves the refused ones only if it has another."""
    if counts and counts == (situation.workload.move and situation.workload.move.target):
        return counts, set()
    counts = counts | {name: 0 for name in keepers if not situation.is_refused(name, target)}
    last = set() if counts else set(keepers) - situation.consent
    return counts | dict.fromkeys(last, 0), last
