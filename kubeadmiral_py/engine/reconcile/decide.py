"""Deciding one object. It changes nothing: the caller makes the write that the decision holds."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import few
from kubeadmiral_py.engine.formats import pending_controllers
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.result import HELD_REASON, Notice
from kubeadmiral_py.engine.guard import followed_claims
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.reconcile import evidence, triggers
from kubeadmiral_py.engine.reconcile.attempt import Attempt
from kubeadmiral_py.engine.reconcile.decision import DEFAULT_OPTIONS, DecideOptions, Decision, Status
from kubeadmiral_py.engine.reconcile.evidence import NoEvidenceError
from kubeadmiral_py.engine.reconcile.patch import PatchBuilder, conversion
from kubeadmiral_py.engine.reconcile.resolve import MissingReferenceError, ResolvedObject, readable, untyped
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import SchedulingError


def decide(world: World, key: str, now: float, options: DecideOptions = DEFAULT_OPTIONS) -> Steps[Decision]:
    """What to do about one object now. It yields each call to a remote plugin, and is resumed with the reply."""
    obj, decision = options.instead or world.object(key), Decision()
    try:
        decision = yield from _decide(world, obj or readable(world, key), now, options, decision)
    except NoEvidenceError as error:
        decision.fail(error, Status.BLOCKED)
        decision.requeue_at = now + evidence.LOOK_AGAIN
        return decision
    except SchedulingError as error:
        decision.fail(error, Status.BLOCKED if isinstance(error, MissingReferenceError) else Status.FAILED)
    if world.options.upstream_triggers and decision.patch is None and obj:
        decision.patch = conversion(obj, world.recorded_fleet(obj) or world.fleet.index.revision)
    return decision


def _decide(
    world: World, obj: FederatedObject, now: float, options: DecideOptions, decision: Decision
) -> Steps[Decision]:
    # 1. Skip an object that is being deleted, has no type config, or is still another controller's turn.
    if obj.deleting:
        return Decision(Status.LEFT, "it is being deleted")
    if (config := world.type_config(obj.template.type_id)) is None:
        return Decision(Status.LEFT if obj.policy_key is None else Status.BLOCKED, untyped(obj))
    in_line = pending_controllers.read(obj.annotations.get(keys.PENDING_CONTROLLERS))
    if in_line and keys.SCHEDULER not in in_line[0] and not (options.force or options.out_of_turn):
        advice = "if that lasts, check KubeAdmiral's controller manager"
        return Decision(Status.LEFT, f"waiting for {few(in_line[0])} to handle it first; {advice}")

    # 2. Look up its policy and profile, and stop if too little is known to act safely.
    evidence.check_formats(world, obj)
    resolved = ResolvedObject.of(world, obj, config)
    evidence.check_default_profile(world, obj, resolved.policy)
    evidence.check_clusters(world, obj, now)
    if in_line and obj.entries.placed and Rule.DATA in world.options.guard:
        followed_claims.check_edit(obj, config, world.assume_cache, world.fleet.index.positions)
    attempt, patch = Attempt(resolved, now, options, decision), PatchBuilder(resolved)

    # 3. Compare what its last decision was based on with the present.
    basis = triggers.Basis.of(resolved, now)
    trigger = decision.trigger = triggers.since_last_decision(resolved, basis, force=options.force)
    if not trigger.cause:
        trigger = decision.trigger = attempt.plugins_trigger() or trigger

    # 4. Schedule it if something triggered. Otherwise make only adjustments that cost no running replica.
    if resolved.annotations.get(keys.NO_SCHEDULING) and not options.force:
        decision.message = f"annotation {keys.NO_SCHEDULING} is set: remove it to have the object scheduled"
        yield from attempt.enforce_rules(patch)
    elif trigger.cause:
        yield from attempt.schedule(patch)
        patch.follow_policy()
    else:
        yield from attempt.adjust(patch)
        yield from attempt.join_workloads(patch)

    # 5. Ask whether the move may be made now.
    if wait := attempt.wait_reason():
        return _held(resolved, in_line, wait)

    # 6. Record the decision, and hand the object to the next controller.
    patch.keep_claim()
    patch.defer(trigger.deferred)
    patch.sign_off(in_line)
    decision.skippable = patch.record(trigger, basis)
    decision.patch, decision.revision, decision.moves = patch.build(), patch.revision, patch.moves
    return decision


def _held(resolved: ResolvedObject, in_line: pending_controllers.Groups, why: str) -> Decision:
    """Postpone the move, but hand the object to the next controller, which may have a user's edit to deliver."""
    patch = PatchBuilder(resolved)
    patch.sign_off(in_line)
    warnings = [*resolved.warnings, Notice(why, HELD_REASON)]
    return Decision(Status.DEFERRED, warnings=warnings, profile=resolved.profile.name, patch=patch.build(), held=True)
