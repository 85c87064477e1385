"""The report of `--each`: for each label value, whether the fleet survives those clusters' loss and outage."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from kubeadmiral_py.api.text import Table, counted, names_text
from kubeadmiral_py.inspect.input_state import InputState
from kubeadmiral_py.inspect.move_state import Held
from kubeadmiral_py.inspect.verdict import Verdict
from kubeadmiral_py.whatif import markdown, summary
from kubeadmiral_py.whatif.effects import Edit, Effects, Move, Promise
from kubeadmiral_py.whatif.simulation import Loss

HEADERS = ("LOSING", "SURVIVES", "MOVES", "UNPLACED", "FAILED", "HELD", "OVERCOMMITTED", "SURVIVES OUTAGE", "STRANDED")
LEGEND = (
    "The first columns are for clusters that are taken out of the fleet. "
    "The last two are for clusters that go dark, if nobody acts."
)


class Losses:
    """Collects a row for each loss. It keeps only the last loss's effects, which are large on a large fleet."""

    def __init__(self, label: str, given: InputState, *, by_outage: bool) -> None:
        self.label, self._input, self._by_outage = label, given, by_outage
        self.promises: list[Promise] = []  # before any loss
        self.rows: list[Sequence[object]] = []
        self.stateful: dict[str, Move] = {}
        self._held: dict[str, Held] = {}  # each held object, from the first loss that holds it
        self._weakened: dict[str, str] = {}
        self.last = Effects()
        self._answers: list[tuple[bool, bool]] = []
        self._removed: dict[str, str] | None = None  # removed under every loss, so due to the other changes

    def add(self, loss: Loss) -> None:
        effects = loss.effects
        for key, why in effects.weakened.items():
            self._weakened.setdefault(key, f"without {self.label}={loss.value}, {why}")
        self.last = replace(effects, input=self._input, weakened=self._weakened)
        self.stateful.update({move.object: move for move in effects.moves if move.stateful})
        for each in effects.held:
            self._held.setdefault(each.object, each)
        self._answers.append((effects.is_survived, loss.survives_outage))
        removed = {each.object: each.why for each in effects.meant_removals}
        self._removed = {k: why for k, why in removed.items() if self._removed is None or k in self._removed}
        counts = len(effects.moves), effects.newly_unplaced, len(effects.failed), len(effects.held)
        short = names_text(effects.overcommitted, 3) or "-"
        gone, dark = ("yes" if survives else "NO" for survives in self._answers[-1])
        self.rows.append((f"{self.label}={loss.value}", gone, *counts, short, dark, loss.stranded))

    def warnings(self) -> list[str]:
        return summary.warnings(replace(self.last, moves=list(self.stateful.values())))

    def tables(self) -> list[Table]:
        """The tables of what is removed under every loss, of the removals that the guard holds, and of the spares."""
        removed = Table("Removed from every cluster", ("REMOVED", "WHY"), list((self._removed or {}).items()))
        held = summary.holds(self._held.values()), summary.holds(self.last.held_already, is_new=False)
        return [removed, *held, summary.promises(self.promises)]

    def headline(self) -> str:
        gone, dark = (sum(answers) for answers in zip(*self._answers, strict=True))
        total, unread = len(self._answers), " That leaves out what could not be read." if self._input.errors else ""
        return f"The fleet survives {gone:,} of {total:,} losses, and {dark:,} of {total:,} outages.{unread}"

    def as_markdown(self, changes: Sequence[str], edits: Sequence[Edit]) -> str:
        # A comment may be cut short, so the rows that decide the verdict come first.
        ranks = [(dark, gone) if self._by_outage else (gone, dark) for gone, dark in self._answers]
        rows = [self.rows[place] for place in sorted(range(len(ranks)), key=ranks.__getitem__)]
        tables: Iterable[Table] = (
            *summary.input_tables(self.last),
            *self.tables(),
            Table("Losses, worst first", HEADERS, rows),
            summary.stateful(self.stateful.values()),
            summary.edited(edits),
        )
        caveat = f"{LEGEND} {summary.caveat(self.last, names=False)}"
        return markdown.render(changes, self.verdict(), self.headline(), tables, caveat)

    def verdict(self) -> Verdict:
        asked, other = ("outage", "loss") if self._by_outage else ("loss", "outage")
        if not all(dark if self._by_outage else gone for gone, dark in self._answers):
            return Verdict("bad", f"Not every {asked} is survived", 2 if self._input.errors else 1)
        if self._input.errors:
            return summary.INCOMPLETE
        if not all(map(all, self._answers)):
            return Verdict("warn", f"Every {asked} is survived, but not every {other}")
        if self._held or self.last.held_already:
            return summary.HELD
        if self.last.unchecked:
            return summary.UNCHECKED
        if said := self.warnings():
            return Verdict(
                "warn", f"Every loss and every outage is survived, with {counted(len(said), 'warning', 'warnings')}"
            )
        return Verdict("good", "Every loss and every outage is survived")
