"""Finding the objects that a change removes from every cluster, and why.

An object is removed if it is deleted or its placement is emptied, unless another controller still places it. A follower
is removed when no placed workload is left to follow, but is not listed if its workloads just stop using it.
The guard keeps a follower that is a claim.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cached_property

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import FederatedObject, Rule, followed_claims
from kubeadmiral_py.inspect import followers, pods
from kubeadmiral_py.manifests import stock
from kubeadmiral_py.manifests.census import Identity
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.manifests.wrapping import policy_label
from kubeadmiral_py.whatif.effects import Removal


class Removals:
    """Finds removals by comparing with the objects as they were at its creation, so create it before the change."""

    def __init__(self, inventory: Inventory, deleted: Mapping[Identity, str]) -> None:
        self._world, self._deleted = inventory.world, deleted
        self._objects = {obj.key: obj for obj in self._world.readable_objects()}
        self._plain = dict(inventory.plain)
        self._used: dict[tuple[str, bytes], set[Identity]] = {}  # by key and template

    def find(self, changed: Iterable[str], reasons: Mapping[str, str]) -> list[Removal]:
        """The removals among the `changed` keys and their followers. `reasons` has the engine's messages."""
        found: dict[Identity, Removal] = {}
        at_risk = set(self._deleted)
        for old in filter(None, map(self._objects.get, changed)):
            new = self._world.object(old.key)
            if old.entries.placed and _leads(old) and not (new and new.entries.placed and _leads(new)):
                at_risk |= self._followers_of(old)
            if not (new and new.entries.placed) and (clusters := _own_clusters(old)) and not self._is_kept(old, new):
                identity = Identity.of_workload(old)
                found[identity] = Removal(old.key, clusters, self._why(old, new, reasons.get(old.key, "")))
        for identity in at_risk - found.keys():
            if removal := self._of_follower(identity):
                found[identity] = removal
        return sorted(found.values())

    def _why(self, old: FederatedObject, new: FederatedObject | None, reason: str) -> str:
        if new is None:
            return self._deleted[Identity.of_workload(old)]
        if new.policy_key is None:
            return f"it no longer has the label {policy_label(old)}, and a workload without a policy gets no cluster"
        if new.copy_size == 0:
            return "it has 0 replicas, and a divided workload with none is deleted when the guard is off"
        return f"no cluster takes it: {reason}"

    def _is_kept(self, old: FederatedObject, new: FederatedObject | None) -> bool:
        """Whether another controller keeps the object on some cluster, although the scheduler places it nowhere."""
        if new is None:
            return False
        identity = Identity.of_workload(old)
        if _own_clusters(new) or any(map(_leads, self._users_after(identity))):
            return True
        # The object may follow a workload through an annotation, which no pod spec shows.
        return bool(new.entries.by_controller().get(keys.FOLLOWER_CONTROLLER)) and not self._users_before(identity)

    def _of_follower(self, identity: Identity) -> Removal | None:
        old = self._by_identity.get(identity)
        new = self._world.object(old.key) if old else None
        if (old is None and identity not in self._plain) or (new and _own_clusters(new)):
            return None
        leaders = [obj for obj in self._users_before(identity) if _leads(obj)]
        followed = old.entries.by_controller().get(keys.FOLLOWER_CONTROLLER, []) if old else []
        clusters = sorted({name for obj in leaders for name in obj.entries.placed}.union(followed))
        why = self._why_follower(identity, leaders) if clusters else ""
        return Removal(old.key if old else _key_for(identity, self._plain[identity]), clusters, why) if why else None

    def _why_follower(self, identity: Identity, leaders: list[FederatedObject]) -> str:
        users = self._users_after(identity)
        using = names_text([obj.key for obj in users], 3)
        if deleted := self._deleted.get(identity):
            return f"{deleted}, though it is still used by {using}" if users else "" if leaders else deleted
        is_kept = identity.kind == followed_claims.CLAIM.kind.lower() and Rule.DATA in self._world.options.guard
        if is_kept or any(map(_leads, users)):
            return ""
        if users:
            return f"it is used by {using}, but no longer follows, as disableFollowerScheduling is set"
        gone = [obj.key for obj in leaders if not ((new := self._world.object(obj.key)) and new.entries.placed)]
        return f"it follows {names_text(gone, 3)}, and has no other workload to follow" if gone else ""

    def _followers_of(self, obj: FederatedObject) -> set[Identity]:
        """The objects that the workload's pods refer to."""
        if (key := (obj.key, obj.template.packed)) not in self._used:
            self._used[key] = {Identity.of("v1", kind, name) for kind, name in followers.used(obj)}
        return self._used[key]

    def _users_before(self, identity: Identity) -> list[FederatedObject]:
        return self._users(identity, self._by_namespace[kinds.split_key(identity.key)[0]])

    def _users_after(self, identity: Identity) -> list[FederatedObject]:
        prefix = kinds.split_key(identity.key)[0] + "/"
        beside = (self._world.object(key) for key in self._world.objects if key.startswith(prefix))
        return self._users(identity, filter(None, beside))

    def _users(self, identity: Identity, among: Iterable[FederatedObject]) -> list[FederatedObject]:
        """The placed workloads that use an object. Pods use only kinds of the core group."""
        if identity.group:
            return []
        return [obj for obj in among if obj.entries.placed and identity in self._followers_of(obj)]

    @cached_property
    def _by_identity(self) -> dict[Identity, FederatedObject]:
        return {Identity.of_workload(obj): obj for obj in self._objects.values()}

    @cached_property
    def _by_namespace(self) -> defaultdict[str, list[FederatedObject]]:
        found = defaultdict(list)
        for key, obj in self._objects.items():
            found[kinds.split_key(key)[0]].append(obj)
        return found


def _leads(obj: FederatedObject) -> bool:
    return obj.annotations.get(keys.FOLLOWER_SCHEDULING) == "true"


def _own_clusters(obj: FederatedObject) -> list[str]:
    """The object's clusters, except those it has as a follower. A deleted or dry-run object has none to lose."""
    if obj.deleting or pods.is_dry_run(obj):
        return []
    return sorted(
        {name for by, names in obj.entries.by_controller().items() if by != keys.FOLLOWER_CONTROLLER for name in names}
    )


def _key_for(identity: Identity, type_id: TypeId) -> str:
    """The key that KubeAdmiral would give a plain object's federated object."""
    return f"{identity.key}-{stock.type_config(type_id)['metadata']['name']}"
