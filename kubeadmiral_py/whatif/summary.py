"""The sentences and tables that the terminal, the comment and the page share."""

from collections.abc import Iterable, Mapping, Sequence

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.podspec import Request
from kubeadmiral_py.api.text import Table, counted, names_text, placement_text
from kubeadmiral_py.engine import EvictionLimit, Problem, ProblemKind
from kubeadmiral_py.inspect.move_state import Held
from kubeadmiral_py.inspect.verdict import Verdict
from kubeadmiral_py.whatif.effects import Edit, Effects, Load, Move, Promise, Unplaced

CAVEAT = "This is an estimate: a cluster's totals hide how its free room is split among nodes."

_UNITS = {keys.CPU: (1000, ""), keys.MEMORY: (2**30, "Gi"), keys.EPHEMERAL_STORAGE: (2**30, "Gi")}


_CULPRITS_NAMED = 3


_WARNINGS_SHOWN = 20
# The problems that have tables of their own.
_TABULATED = (ProblemKind.UNPLACED, ProblemKind.PENDING, ProblemKind.HELD, ProblemKind.FAILING)
HELD = Verdict("warn", "Nothing gets worse, but some removals are held")
UNCHECKED = Verdict("warn", "Nothing gets worse, but some workloads already cannot be scheduled")
INCOMPLETE = Verdict("bad", "Some input could not be read, so this answer is incomplete", 2)


def verdict(effects: Effects) -> Verdict:
    """It is good only if there is no problem and no warning after the change, and bad whenever the check fails."""
    if not effects.is_survived and effects.input.errors:
        return Verdict("bad", "This change causes problems, and some input is unread", 2)
    if not effects.is_survived:
        return Verdict("bad", "This change causes problems", 1)
    if effects.input.errors:
        return INCOMPLETE
    if effects.unplaced:
        return Verdict("bad", "Nothing gets worse, but some replicas stay unplaced", 1)
    if effects.held or effects.held_already:
        return HELD
    if effects.unchecked:
        return UNCHECKED
    if effects.removed or effects.loses_data:
        return Verdict("warn", "Everything else fits, and the removals are allowed")
    if effects.problems:
        return Verdict("warn", f"The change fits, but leaves {counted(len(effects.problems), 'problem', 'problems')}")
    if said := warnings(effects):
        return Verdict("warn", f"The change fits, but has {counted(len(said), 'warning', 'warnings')}")
    return Verdict("good", "Everything fits")


def warnings(effects: Effects) -> list[str]:
    """All that the terminal warns of. The JSON, the comment and the page have the same list."""
    return [*effects.input.warnings, *unchecked_warnings(effects), *data_warnings(effects.moves), *_risks(effects)]


def _risks(effects: Effects) -> list[str]:
    missing = _shortened(effects.missing_containers, "objects go where their Namespace or CRD is not placed")
    return [*effects.weakened.values(), *missing]


def unchecked_warnings(effects: Effects) -> list[str]:
    return [f"{key} cannot be scheduled even before the change: {why}" for key, why in effects.unchecked.items()]


def data_warnings(moves: Iterable[Move]) -> list[str]:
    found = [f"{m.object} is stateful ({m.stateful}), and its data does not move with it" for m in moves if m.stateful]
    return _shortened(found, "stateful workloads move")


def _shortened(found: list[str], others: str) -> list[str]:
    """The first warnings, and a count of the `others`."""
    more = len(found) - _WARNINGS_SHOWN
    return [*found[:_WARNINGS_SHOWN], f"{more:,} more {others}"] if more > 0 else found


def headline(effects: Effects, pace: int | None) -> str:
    """The effects in a sentence or two. `pace` is the limit on evictions per minute."""
    unplaced = sum(each.replicas for each in effects.unplaced)
    already = unplaced - effects.newly_unplaced
    facts = [
        moving(effects),
        counted(unplaced, "replica is unplaced", "replicas are unplaced")
        + (f" ({already:,} already)" if already else ""),
        counted(len(effects.overcommitted), "cluster is overcommitted", "clusters are overcommitted"),
    ]
    if effects.removed:
        facts.append(f"{counted(len(effects.removed), 'workload is', 'workloads are')} removed from every cluster")
    if held := len(effects.held) + len(effects.held_already):
        facts.append(counted(held, "removal is held", "removals are held"))
    if effects.failed:
        facts.append(counted(len(effects.failed), "workload fails", "workloads fail"))
    text = f"{', '.join(facts)}."
    if effects.input.errors:
        text += f" That leaves out what could not be read: {counted(len(effects.input.errors), 'error', 'errors')}."
    if pace and effects.evictions > pace:
        minutes = counted(round(EvictionLimit(pace).time_for(effects.evictions) / 60), "minute", "minutes")
        text += f" At {pace} a minute, the last of {effects.evictions:,} evictions waits {minutes}."
    return text


def caveat(effects: Effects, *, names: bool = True) -> str:
    """The sentence that says how reliable the figures are."""
    unlisted = f" It takes no account of what it may not list: {', '.join(effects.forbidden)}."
    return _of_room(effects, names) + (unlisted if effects.forbidden else "")


def _of_room(effects: Effects, names: bool) -> str:
    by_totals = [name for name, load in effects.loads.items() if load.report is None]
    if len(by_totals) == len(effects.loads):
        return CAVEAT
    if by_totals:
        which = names_text(by_totals) if names else counted(len(by_totals), "cluster", "clusters")
        return f"{CAVEAT} Totals were used for {which}, and NodeReports for the rest."
    return "This is an estimate: it uses NodeReports, which do not say which nodes the leaving pods would free."


def moving(effects: Effects) -> str:
    return counted(len(effects.moves), "workload moves", "workloads move")


def shortage(load: Load) -> str:
    """What an overcommitted cluster gains, against what it has free."""
    if not load.short_of:
        return load.stuck
    return "; ".join(
        f"gains {_amount(name, load.gained[name])} {name}, and has {_amount(name, max(0, load.free(name)))} free"
        for name in load.short_of
    )


def culprits(load: Load) -> list[str]:
    """The objects that add to a cluster's overcommitment, the largest contributor first."""

    def share(key: str) -> float:
        return max(amount / (load.gained[name] if load.short_of else 1) for name, amount in load.added[key].items())

    return sorted(load.added, key=lambda key: (-share(key), key))


def amounts(request: Request) -> str:
    return ", ".join(f"{_amount(name, amount)} {name}" for name, amount in request.items())


def tables(effects: Effects) -> list[Table]:
    """The report's tables: the problems first, and then the moves."""
    crowded = [(name, effects.loads[name]) for name in effects.overcommitted]
    held = {each.object: each.why for each in (*effects.held, *effects.held_already)}
    listed, new, others = {each.object for each in effects.unplaced}, set(effects.new_problems), other_problems(effects)
    return [
        Table(
            "Removed from every cluster",
            ("REMOVED", "FROM", "WHY"),
            [(each.object, names_text(each.clusters), each.why) for each in effects.removed],
        ),
        holds(effects.held),
        holds(effects.held_already, is_new=False),
        Table("Can no longer be scheduled", ("FAILED", "WHY"), list(effects.failed.items())),
        Table(
            "Unplaced",
            ("UNPLACED", "REPLICAS", "BEFORE", "WHY"),
            [(each.object, each.replicas, each.already, _why_unplaced(each, held)) for each in effects.unplaced],
        ),
        Table(
            "Overcommitted",
            ("OVERCOMMITTED", "WHY", "ADDED BY"),
            [(name, shortage(load), _added_by(load)) for name, load in crowded],
        ),
        Table(
            "Keep a drain from ending",
            ("DO NOT POWER OFF", "WORKLOAD", "WHY"),
            [(d.cluster, w.object, w.why) for d in effects.drains for w in d.waiting_for if w.object not in listed],
        ),
        Table(
            "Other problems after the change",
            ("PROBLEM", "OBJECT", "NEW", "CAUSE, AND WHAT TO DO"),
            [(each.kind, each.object, "yes" if each in new else "no", each.message) for each in others],
        ),
        Table(
            "Moves",
            ("MOVED", "BEFORE", "AFTER", "HOW", "BECAUSE"),
            [
                (m.object, placement_text(m.before) or "-", placement_text(m.after) or "-", m.how, m.why)
                for m in effects.moves
            ],
            is_urgent=False,
        ),
        Table(
            "Stop with the drained cluster",
            ("WILL BE DOWN", "ON", "WHY"),
            [(key, each.cluster, why) for each in effects.drains for key, why in sorted(each.down.items())],
            is_urgent=False,
        ),
        promises(effects.promises),
    ]


def _why_unplaced(unplaced: Unplaced, held: Mapping[str, str]) -> str:
    """A hold's long message is in the table above already."""
    return unplaced.why.replace(held[unplaced.object], "see its hold") if unplaced.object in held else unplaced.why


def other_problems(effects: Effects) -> list[Problem]:
    """The problems after the change that the lists of unplaced, held and failed workloads leave out."""
    stranding = {each.object for each in effects.unplaced if each.stranded}
    return [
        each
        for each in effects.problems
        if each.kind not in _TABULATED and not (each.kind is ProblemKind.STRANDED and each.object in stranding)
    ]


def promises(found: Iterable[Promise]) -> Table:
    rows = [(key, each.spares, each.promised, each.worst_case, each.worst_domain or "-") for key, each, _ in found]
    return Table("Under Survive", ("SURVIVE", "SPARES", "PROMISED", "WORST CASE", "IF LOSING"), rows, is_urgent=False)


def holds(held: Iterable[Held], *, is_new: bool = True) -> Table:
    rows = [(each.object, names_text(list(each.clusters)), each.why) for each in held]
    if is_new:
        return Table("Held by the guard", ("HELD", "ON", "WHY"), rows)
    return Table("Held even before the change", ("HELD ALREADY", "ON", "WHY"), rows)


def input_tables(effects: Effects) -> list[Table]:
    """Tables of the errors and warnings, for Markdown. In a terminal, they go to standard error instead."""
    return [
        Table("Could not be read", ("ERROR",), [(error,) for error in effects.input.errors]),
        Table("Warnings", ("WARNING",), [(warning,) for warning in (*effects.input.warnings, *_risks(effects))]),
        Table(
            "Not checked, as they cannot be scheduled even now", ("WORKLOAD", "WHY"), list(effects.unchecked.items())
        ),
    ]


def stateful(moves: Iterable[Move]) -> Table:
    rows = [(move.object, move.stateful) for move in moves if move.stateful]
    return Table("Stateful, and their data does not move with them", ("WORKLOAD", "STATEFUL BECAUSE"), rows)


def edited(edits: Sequence[Edit]) -> Table:
    return Table("Edits", ("EDIT", "KIND", "NAME", "WHAT"), edits, is_urgent=False)


def _added_by(load: Load) -> str:
    return names_text([f"{key} ({amounts(load.added[key])})" for key in culprits(load)], _CULPRITS_NAMED)


def _amount(resource: str, amount: int) -> str:
    unit, suffix = _UNITS.get(resource, (1, ""))
    return f"{amount / unit:.3f}".rstrip("0").rstrip(".") + suffix
