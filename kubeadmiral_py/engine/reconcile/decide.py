"""One pass over one object. It changes nothing: the caller makes the write that it returns."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.engine.formats import pending_controllers
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile.decision import Decision, Status
from kubeadmiral_py.engine.reconcile.patch import conversion
from kubeadmiral_py.engine.reconcile.resolve import MissingReferenceError, ResolvedObject, untyped
from kubeadmiral_py.engine.reconcile.steps import DEFAULT_OPTIONS, DecideOptions, Turn
from kubeadmiral_py.engine.store.parsing import Unreadable
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError


def decide(world: World, key: str, now: float, options: DecideOptions = DEFAULT_OPTIONS) -> Steps[Decision]:
    obj, decision = options.instead or world.objects[key], Decision()
    try:
        if isinstance(obj, Unreadable):
            raise SchedulingError(f"the object cannot be read: {obj.problem}")
        if obj.deleting:
            return Decision(Status.LEFT, "it is being deleted")
        if (config := world.type_config(obj.template.type_id)) is None:
            decision.status = Status.LEFT if obj.policy_key is None else Status.BLOCKED
            decision.message = untyped(obj)
        elif (waiting := pending_controllers.read(obj.annotations.get(keys.PENDING_CONTROLLERS))) and not (
            options.force or options.out_of_turn or keys.SCHEDULER in waiting[0]
        ):
            decision.status, decision.message = Status.LEFT, f"waiting for {', '.join(waiting[0])}"
        else:
            yield from Turn(ResolvedObject.of(world, obj, config), decision, now, options).take(waiting)
    except SchedulingError as error:
        decision.status = Status.BLOCKED if isinstance(error, MissingReferenceError) else Status.FAILED
        decision.message, decision.error = str(error), error
    if world.options.upstream_triggers and decision.patch is None and isinstance(obj, FederatedObject):
        decision.patch = conversion(obj, world.recorded_fleet(obj) or world.fleet.index.revision)
    return decision
