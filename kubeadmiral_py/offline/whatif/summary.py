"""The sentences that the table and the page share."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import EvictionLimit
from kubeadmiral_py.offline.whatif.effects import Effects, Load

CAVEAT = "This is an estimate: a cluster's totals hide how its free room is split among nodes."

_UNITS = {keys.CPU: (1000, ""), keys.MEMORY: (2**30, "Gi"), keys.EPHEMERAL_STORAGE: (2**30, "Gi")}


def headline(effects: Effects, pace: int | None) -> str:
    """The effects in a sentence or two. `pace` is the limit on evictions per minute."""
    facts = [
        moving(effects),
        _counted(sum(each.replicas for each in effects.unplaced), "replica is unplaced", "replicas are unplaced"),
        _counted(len(effects.overcommitted), "cluster is overcommitted", "clusters are overcommitted"),
    ]
    if effects.failed:
        facts.append(_counted(len(effects.failed), "workload fails", "workloads fail"))
    text = f"{', '.join(facts)}."
    if pace and effects.evictions > pace:
        minutes = _counted(round(EvictionLimit(pace).time_for(effects.evictions) / 60), "minute", "minutes")
        text += f" At {pace} a minute, the last of {effects.evictions:,} evictions waits {minutes}."
    return text


def caveat(effects: Effects) -> str:
    """How far the figures can be trusted."""
    by_totals = [name for name, load in effects.loads.items() if load.report is None]
    if len(by_totals) == len(effects.loads):
        return CAVEAT
    if by_totals:
        return f"{CAVEAT} Totals were used for {names_text(by_totals)}, and NodeReports for the rest."
    return "This is an estimate: room goes by NodeReports, which do not say on which nodes leaving pods make room."


def moving(effects: Effects) -> str:
    return _counted(len(effects.moves), "workload moves", "workloads move")


def shortage(load: Load) -> str:
    """What an overcommitted cluster gains, against what it has free."""
    if not load.short_of:
        return load.stuck
    return "; ".join(
        f"gains {_amount(name, load.gained[name])} {name}, and has {_amount(name, max(0, load.free(name)))} free"
        for name in load.short_of
    )


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def _amount(resource: str, amount: int) -> str:
    unit, suffix = _UNITS.get(resource, (1, ""))
    return f"{amount / unit:.3f}".rstrip("0").rstrip(".") + suffix
