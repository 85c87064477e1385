"""One pass over one object. It changes nothing: the caller makes the write that it returns."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine import pending, pipeline, triggers
from kubeadmiral_py.engine.change import Change, conversion
from kubeadmiral_py.engine.federated import FederatedObject
from kubeadmiral_py.engine.outcome import Notice, Outcome, Status
from kubeadmiral_py.engine.parsing import Unreadable
from kubeadmiral_py.engine.pipeline import Result
from kubeadmiral_py.engine.plugins.contracts import Steps
from kubeadmiral_py.engine.revision import Revision
from kubeadmiral_py.engine.subject import MissingReferenceError, Subject
from kubeadmiral_py.engine.trace import Stopwatch, Trace
from kubeadmiral_py.engine.triggers import Due
from kubeadmiral_py.engine.world import World
from kubeadmiral_py.errors import SchedulingError


def decide(
    world: World,
    key: str,
    now: float,
    *,
    force: bool = False,
    stopwatch: Stopwatch | None = None,
    instead: FederatedObject | None = None,
) -> Steps[Outcome]:
    """With `force`, schedule as if something had triggered and it were our turn. `instead` stands in for the object."""
    obj, outcome = instead or world.objects[key], Outcome()
    try:
        if isinstance(obj, Unreadable):
            raise SchedulingError(f"the object cannot be read: {obj.problem}")
        if obj.deleting:
            return Outcome(Status.LEFT, "it is being deleted")
        if (config := world.type_config(obj.template.type_id)) is None:
            outcome.status = Status.LEFT if obj.policy_key is None else Status.BLOCKED
            outcome.message = "no FederatedTypeConfig has the source type {} {}".format(*obj.template.type_id)
        elif (waiting := pending.read(obj.annotations.get(keys.PENDING_CONTROLLERS))) and not (
            force or keys.SCHEDULER in waiting[0]
        ):
            outcome.status, outcome.message = Status.LEFT, f"waiting for {', '.join(waiting[0])}"
        else:
            subject = Subject.of(world, obj, config)
            outcome.warnings, outcome.profile = subject.warnings, subject.profile.name
            yield from _take_turn(subject, waiting, outcome, now, force, stopwatch)
    except SchedulingError as error:
        outcome.status = Status.BLOCKED if isinstance(error, MissingReferenceError) else Status.FAILED
        outcome.message, outcome.error = str(error), error
    if world.options.upstream_triggers and outcome.patch is None and isinstance(obj, FederatedObject):
        outcome.patch = conversion(obj, _recorded_fleet(world, obj) or world.fleet.layout.revision)
    return outcome


def _take_turn(
    subject: Subject, waiting: pending.Groups, outcome: Outcome, now: float, force: bool, stopwatch: Stopwatch | None
) -> Steps[None]:
    world, obj, change = subject.world, subject.obj, Change(subject)
    basis, fleet = subject.record(), world.fleet.layout.revision
    recorded_fleet = _recorded_fleet(world, obj)
    if obj.stored is None or force:
        due = Due("it has not been scheduled yet")
    else:
        # Lost bookkeeping must move nothing, so a missing revision is taken to be the present one.
        due = triggers.compare(obj.stored.record, recorded_fleet or fleet, basis, fleet, subject.policy)
    outcome.due = due

    if subject.annotations.get(keys.NO_SCHEDULING) and not force:
        outcome.message = f"annotation {keys.NO_SCHEDULING} is set"
    elif due.trigger:
        change.apply((yield from _schedule(subject, outcome, now, stopwatch)))
    elif due.deferred:
        outcome.status, outcome.message = Status.DEFERRED, "; ".join(due.deferred)
    change.annotate(keys.DEFERRED_REASONS, "; ".join(due.deferred) or None)
    change.sign_off(waiting)

    ours = obj.stored is not None and obj.stored.inline is None
    if due.trigger or obj.stored is None:
        if ours and recorded_fleet and due.by_cluster and not (change or world.options.upstream_triggers):
            outcome.skippable = (
                obj.stored is not None and obj.stored.record == basis and recorded_fleet.change_to(fleet).taints
            )
        change.store(basis, fleet)
    elif recorded_fleet is None or (ours and (change or world.options.upstream_triggers)):
        # Any write brings the record level with what a settled note says of it.
        change.store(obj.stored.record, recorded_fleet or fleet)
    outcome.patch, outcome.revision = change.patch(), change.revision


def _recorded_fleet(world: World, obj: FederatedObject) -> Revision | None:
    if obj.stored is None:
        return None
    return obj.stored.inline or world.revision(world.settled.fleet_of(obj))


def _schedule(subject: Subject, outcome: Outcome, now: float, stopwatch: Stopwatch | None) -> Steps[Result]:
    if subject.policy is None:
        result = Result({}, "it has no policy label")
    else:
        outcome.trace = Trace(subject.cycle(subject.policy, now), stopwatch)
        result = yield from pipeline.place(outcome.trace, subject.profile)
        outcome.warnings += map(Notice, outcome.trace.cycle.warnings)
        outcome.binds = pipeline.binds(outcome.trace.cycle, subject.profile, result)
    outcome.status = Status.UNSCHEDULABLE if result.fits_nowhere else Status.SCHEDULED
    outcome.result, outcome.message = result, result.note
    outcome.warnings += map(Notice, result.warnings)
    return result
