"""Ordinals: each cluster runs its own block of a StatefulSet's pod numbers, so no pod name exists twice."""

from collections.abc import Mapping
from typing import NamedTuple

import msgspec
import numpy as np
from pydantic import Field

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.schema import Model
from kubeadmiral_py.api.selectors import parse_integer
from kubeadmiral_py.engine.formats.stored_annotations import Lifetime, StoredAnnotation
from kubeadmiral_py.engine.formats.trigger_record import TriggerRecord
from kubeadmiral_py.engine.framework.constraints import Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import Constrains, RecordsInputs
from kubeadmiral_py.engine.framework.registration import Feature, PluginSpec
from kubeadmiral_py.engine.framework.strategy import Assignment, AssignmentInput, Room, Strategy
from kubeadmiral_py.engine.model.fleet import Column, FleetIndex, Mask
from kubeadmiral_py.engine.model.template import Template, as_count
from kubeadmiral_py.engine.plugins.replicas.room import room_of
from kubeadmiral_py.errors import SchedulingError

_NO_SLOT = -1


class OrdinalsArgs(Model):
    """The cluster label that holds a slot number, and how many ordinals each slot has."""

    slot_label: str = Field(min_length=1)
    block_size: int = Field(1, ge=1, lt=2**31)


class _Claim(NamedTuple):
    """A cluster that could run a slot. Claims compare field by field, and the smallest wins."""

    is_draining: bool
    is_new: bool
    rank: int
    name: str
    most: int
    runs: int  # the replicas of this slot that the cluster runs now


def first_ordinal(template: Template) -> int:
    given = template.ordinals_start
    if (first := 0 if given is None else as_count(given)) is None:
        raise SchedulingError(f"the template's spec.ordinals.start must be an integer, 0 or more, not {given!r:.80}")
    return first


class Ordinals(Strategy, RecordsInputs, Constrains):
    """Gives each slot's block of ordinals to one of the clusters that carry the slot's number."""

    name = "Ordinals"
    filters_each_workload = True
    interchangeable = False

    def __init__(self, args: OrdinalsArgs) -> None:
        self._label, self._size = args.slot_label, args.block_size

    def record(
        self, record: TriggerRecord, template: Template, annotations: Mapping[str, str], now: float
    ) -> TriggerRecord:
        return msgspec.structs.replace(record, first_ordinal=first_ordinal(template))

    def constraints(self, cycle: CycleState) -> None:
        """Refuse whole copies, which would run every ordinal in every cluster."""
        workload, config = cycle.workload, cycle.workload.config
        if not workload.settings.divide and len(workload.source.entries.starts()) > 1:
            raise SchedulingError(
                "its ordinals are divided among its clusters, and Duplicate would run each of them everywhere: go back"
                " to Divide, or create the StatefulSet again"
            )
        is_new = config.type_id.kind == "StatefulSet" and not workload.written
        if is_new and workload.settings.divide and not config.replicas_path:
            raise SchedulingError(
                f"Ordinals cannot divide it, since FederatedTypeConfig {config.name} has no pathDefinition.replicasSpec"
            )

    def filter(self, cycle: CycleState, standing: Mask) -> Verdict:
        workload = cycle.workload
        if workload.config.type_id.kind != "StatefulSet":
            raise SchedulingError(f"it is for StatefulSets, not for a {workload.config.type_id.kind}")
        placed_with = workload.source.annotations.get(keys.ORDINAL_BLOCK_SIZE, str(self._size))
        if workload.current and placed_with != str(self._size):
            raise SchedulingError(
                f"it was placed with blockSize {placed_with}, and {self._size} would part ordinals from their volumes"
            )
        reason = f"has no slot number in label {self._label}, which Ordinals needs: give it one"
        return Verdict(self._slots(cycle.index) != _NO_SLOT, reason)

    def divide(self, inputs: AssignmentInput) -> Assignment:
        index, room = inputs.cycle.index, room_of(inputs.cycle)
        first = first_ordinal(inputs.cycle.workload.source.template)
        ordinals = range(first, first + inputs.total)
        claims = self._claims(inputs, room, range(first // self._size, (ordinals.stop - 1) // self._size + 1))
        running = {start // self._size for start in inputs.cycle.workload.source.entries.starts().values()}
        owns = {
            slot: range(max(slot * self._size, first), min((slot + 1) * self._size, ordinals.stop)) for slot in claims
        }
        strongest = ((slot, _strongest(rivals, len(owns[slot]))) for slot, rivals in claims.items())
        winners = sorted((slot not in running, slot, claim) for slot, claim in strongest if claim)
        why_pending = "no cluster with their slot can take them"
        if inputs.limit is not None and len(winners) >= (places := inputs.limit + len(inputs.pinned)):
            if len(winners) > places:
                why_pending = "each slot needs a cluster of its own, and maxClusters allows no more"
            del winners[places:]
            # Wait only for the slots that maxClusters admits. Room for another would wake the workload for ever.
            claims = {slot: claims[slot] for _, slot, _ in winners}
        assignment = Assignment(
            {},
            annotations={keys.ORDINAL_BLOCK_SIZE: str(self._size)},
            why_pending=why_pending,
            room=room,
        )
        kept = {}  # the slots that stay with their winner, however much room a rival has
        for _, slot, claim in winners:
            if not claim.is_draining:
                kept[slot] = claim.name
            start, owned = owns[slot].start, len(owns[slot])
            assignment.counts[claim.name], assignment.starts[claim.name] = min(owned, claim.most), start
            if owned <= claim.most and not claim.is_draining:
                del claims[slot]
        assignment.full = room.by_resources & self._awaited(inputs, room, claims, kept) if claims else index.none
        return assignment

    def _awaited(
        self, inputs: AssignmentInput, room: Room, claims: dict[int, list[_Claim]], kept: dict[int, str]
    ) -> Mask:
        """The clusters where more room would help a slot that is not yet fully placed."""
        index = inputs.cycle.index
        awaited = index.named(claim.name for rivals in claims.values() for claim in rivals)
        awaited[inputs.candidates] |= np.isin(self._slots(index)[inputs.candidates], list(claims))
        # Leave out the clusters whose room was just declined, or that room would wake the workload for ever.
        passed_over = index.named(claim.name for slot in kept for claim in claims.get(slot, ()))
        passed_over = passed_over | np.isin(self._slots(index), list(kept))
        passed_over = passed_over & ~index.named(name for name in kept.values() if name not in inputs.pinned)
        return awaited & ~(passed_over & (room.gainable > 0))

    def _claims(self, inputs: AssignmentInput, room: Room, wanted: range) -> dict[int, list[_Claim]]:
        cycle = inputs.cycle
        index, workload = cycle.index, cycle.workload
        running = {name: start // self._size for name, start in workload.source.entries.starts().items()}
        labelled = self._slots(index)
        offered = labelled[inputs.candidates]
        relevant = inputs.candidates[
            (offered >= wanted.start) & (offered < wanted.stop) | cycle.current[inputs.candidates]
        ]
        fixed = [index.positions[name] for name in (*inputs.pinned, *inputs.draining)]
        claims: dict[int, list[_Claim]] = {}
        positions = np.concatenate((np.array(fixed, np.intp), relevant))
        columns = (
            column.tolist() for column in (positions, labelled[positions], room.held[positions], room.most[positions])
        )
        # The slots that an earlier candidate has room for, which no later new cluster can win.
        covered: set[int] = set()
        for rank, (position, slot, held, most) in enumerate(zip(*columns, strict=True)):
            name = index.names[position]
            if rank >= len(fixed) and not held and name not in inputs.start:
                if slot in covered:
                    continue
                if most >= self._size:
                    covered.add(slot)
            if (rank < len(fixed) or cycle.constraints.untriggered) and held:
                slot = running.get(name, slot)  # a new label counts only once something triggers
            runs = held if running.get(name, slot) == slot else 0
            is_new = not (name in inputs.start or name in inputs.pinned) or bool(held and not runs)
            if slot in wanted:
                claim = _Claim(
                    name in inputs.draining,
                    is_new and name not in inputs.draining,
                    rank,
                    name,
                    held if rank < len(fixed) else most,
                    runs,
                )
                claims.setdefault(slot, []).append(claim)
        return claims

    def _slots(self, index: FleetIndex) -> Column:
        def build() -> Column:
            numbers = (parse_integer(traits.labels.get(self._label)) for traits in index.traits)
            return np.array([_NO_SLOT if number is None or number < 0 else number for number in numbers], np.int64)

        return index.memo(("slots", self._label), build)


def _strongest(claims: list[_Claim], owned: int) -> _Claim | None:
    """The claim that wins a slot. It must have room for all the slot's replicas that run now and are still wanted."""
    needed = max(1, *(min(claim.runs, claim.most, owned) for claim in claims))
    return min((claim for claim in claims if claim.most >= needed), default=None)


FEATURE = Feature(
    plugins=(PluginSpec.of(Ordinals, OrdinalsArgs),),
    annotations=(StoredAnnotation(keys.ORDINAL_BLOCK_SIZE, lifetime=Lifetime.ASSIGNMENT),),
)
