"""One pass over one object. It changes nothing: the caller makes the write that it returns."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import pending_controllers
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.decision import Outcome, Status
from kubeadmiral_py.engine.reconcile.patch import conversion
from kubeadmiral_py.engine.reconcile.resolve import MissingReferenceError, Subject, untyped
from kubeadmiral_py.engine.reconcile.steps import USUAL, Ask, Turn
from kubeadmiral_py.engine.store.parsing import Unreadable
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError


def decide(world: World, key: str, now: float, ask: Ask = USUAL) -> Steps[Outcome]:
    obj, outcome = ask.instead or world.objects[key], Outcome()
    try:
        if isinstance(obj, Unreadable):
            raise SchedulingError(f"the object cannot be read: {obj.problem}")
        if obj.deleting:
            return Outcome(Status.LEFT, "it is being deleted")
        if (config := world.type_config(obj.template.type_id)) is None:
            outcome.status = Status.LEFT if obj.policy_key is None else Status.BLOCKED
            outcome.message = untyped(obj)
        elif (waiting := pending_controllers.read(obj.annotations.get(keys.PENDING_CONTROLLERS))) and not (
            ask.force or ask.out_of_turn or keys.SCHEDULER in waiting[0]
        ):
            outcome.status, outcome.message = Status.LEFT, f"waiting for {', '.join(waiting[0])}"
        else:
            yield from Turn(Subject.of(world, obj, config), outcome, now, ask).take(waiting)
    except SchedulingError as error:
        outcome.status = Status.BLOCKED if isinstance(error, MissingReferenceError) else Status.FAILED
        outcome.message, outcome.error = str(error), error
    if world.options.upstream_triggers and outcome.patch is None and isinstance(obj, FederatedObject):
        outcome.patch = conversion(obj, world.recorded_fleet(obj) or world.fleet.layout.revision)
    return outcome
