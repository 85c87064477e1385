"""With no profile, a whole application loses no ready pod and no object, as counted in the members."""

import asyncio

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Kind, TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.manifests import stock
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.resources import CLAIM, DEPLOYMENT, JOB, SERVICE, STATEFUL_SET
from kubeadmiral_py.sandbox.standins.mirror import is_deleted
from tests.support.build import DRAIN, NAMESPACE, annotation
from tests.support.members import NAMES, evenly, volume_claim, workload

WIDGET = Kind("Widget", "widgets", True, "example.org/v1")
WIDGETS = "widgets.example.org"
WEB, REPLICAS = f"{NAMESPACE}/web", 7
LABELLED = {"labels": {keys.POLICY_LABEL: "p"}}
CLUSTER_LABELLED = {"labels": {keys.CLUSTER_POLICY_LABEL: "p"}}
CLUSTER_WIDE = {kinds.NAMESPACE: NAMESPACE, kinds.CRD: WIDGETS}
NAMESPACED = {WIDGET: "gear", SERVICE: "web", kinds.CONFIG_MAP: "settings", STATEFUL_SET: "db", JOB: "train"}
# All but the Deployment, which may move, and is judged by its ready pods.
PARTS = CLUSTER_WIDE | {kind: f"{NAMESPACE}/{name}" for kind, name in NAMESPACED.items()}


async def install(fleet):
    schema = {"openAPIV3Schema": {"type": "object"}}
    definition = {
        "group": "example.org",
        "scope": "Namespaced",
        "names": {"kind": WIDGET.name, "plural": WIDGET.plural},
        "versions": [{"name": "v1", "served": True, "storage": True, "schema": schema}],
    }
    for kind, key in CLUSTER_WIDE.items():  # they outlive the test
        fleet.stack.push_async_callback(fleet.client.patch, kind, key, {"metadata": {"labels": None}})
    await fleet.start(
        *(evenly(), evenly(namespace=""), stock.type_config(TypeId(WIDGET.api_version, WIDGET.name))),
        kinds.NAMESPACE.manifest(NAMESPACE, metadata=CLUSTER_LABELLED),
        kinds.CRD.manifest(WIDGETS, metadata=CLUSTER_LABELLED, spec=definition),
        SERVICE.manifest("web", NAMESPACE, metadata=LABELLED, spec={"ports": [{"port": 80}]}),
        kinds.CONFIG_MAP.manifest("settings", NAMESPACE, metadata=LABELLED),
        # The rollout itself then stops no ready pod, so any dip is the scheduler's.
        merge(workload(replicas=REPLICAS), {"spec": {"strategy": {"rollingUpdate": {"maxUnavailable": 0}}}}),
        *(volume_claim(), workload("db", 3, kind=STATEFUL_SET, claim="data"), workload("train", 1, kind=JOB)),
    )

    async def all_serve_widgets():
        return all(WIDGET.plural in str(each["status"]) for each in await fleet.client.items(Scope(kinds.CLUSTER)))

    await seed.until_served(fleet.client, WIDGET)
    await fleet.until(all_serve_widgets)
    await fleet.client.create(WIDGET, WIDGET.manifest("gear", NAMESPACE, metadata=LABELLED))
    for name in ("db", "train"):
        await fleet.runs(dict.fromkeys(NAMES, 1), name)
    await fleet.until(lambda: sum(fleet.ready().values()) == REPLICAS)
    await fleet.reports(fleet.ready())
    for member in NAMES:
        await fleet.until(lambda member=member: fleet.copy(member, "gear", WIDGET))


async def uids(fleet):
    """Of each part in each member, and of the pods that must never be replaced."""
    found = {}
    for member, client in fleet.clients.items():
        for kind, key in (*PARTS.items(), (CLAIM, f"{NAMESPACE}/data")):
            copy = await client.get(kind, key)
            assert not is_deleted(copy), (member, key)
            found[member, kind.name] = copy["metadata"]["uid"]
        for name in ("db", "train"):
            found[member, name] = [pod["metadata"]["uid"] for pod in fleet.pods(member, name)]
    return found


async def holds(fleet, count):
    """Wait until so many objects are held, no move is under way, and the members have been sent every decision."""

    def is_at_rest(each):
        is_synced = each.get("status", {}).get("syncedGeneration") == each["metadata"]["generation"]
        return is_synced and annotation(each, keys.PENDING_CONTROLLERS) == "[]" and not annotation(each, keys.MOVE)

    async def matches():
        objects = [each for kind in kinds.OBJECTS for each in await fleet.client.items(Scope(kind))]
        seen[:] = [kinds.key_of(each) for each in objects if annotation(each, keys.HELD)]
        return len(seen) == count and all(map(is_at_rest, objects))

    seen = []
    try:
        await fleet.until(matches)
    except TimeoutError:
        raise AssertionError(f"wanted {count} held objects at rest; {seen} are held") from None


async def select(fleet, selector):
    for kind, key in ((kinds.POLICY, f"{NAMESPACE}/p"), (kinds.CLUSTER_POLICY, "p")):
        await fleet.client.patch(kind, key, {"spec": {"clusterSelector": selector}})


async def taint_all(fleet, *taints):
    await asyncio.gather(*(fleet.taint(name, *taints) for name in NAMES))


async def label(fleet, value):
    for kind, key in (*PARTS.items(), (DEPLOYMENT, WEB)):
        name = keys.POLICY_LABEL if kind.namespaced else keys.CLUSTER_POLICY_LABEL
        await fleet.client.patch(kind, key, {"metadata": {"labels": {name: value}}})


async def test_a_claim_outlives_its_volume_being_taken_out_of_the_workload(fleet):
    await fleet.start(evenly("a"), volume_claim(), workload("db", 1, claim="data"))
    await fleet.runs({"a": 1}, "db")
    uid = (await fleet.until(lambda: fleet.copy("a", "data", CLAIM)))["metadata"]["uid"]

    async def has(record):
        objects = await fleet.client.items(Scope(kinds.OBJECT))
        claim = next(each for each in objects if each["spec"]["template"]["kind"] == CLAIM.name)
        is_synced = claim.get("status", {}).get("syncedGeneration") == claim["metadata"]["generation"]
        return is_synced and record in (annotation(claim, keys.KEPT_CLAIM) or "")

    await fleet.until(lambda: has("Deployment/db"))
    await fleet.client.patch(DEPLOYMENT, f"{NAMESPACE}/db", {"spec": {"template": {"spec": {"volumes": None}}}})
    await fleet.until(lambda: has('"unmounted":["a"]'))
    kept = await fleet.copy("a", "data", CLAIM)
    assert (kept["metadata"]["uid"], is_deleted(kept)) == (uid, False)
    await fleet.succeeds("status")
    assert (
        "nothing there mounts" in (await fleet.succeeds("discard", f"{NAMESPACE}/data", "--from", "a", "--yes")).stdout
    )

    async def is_gone():
        return not (copy := await fleet.copy("a", "data", CLAIM)) or is_deleted(copy)

    await fleet.until(is_gone)


async def test_it_comes_through_a_typo_taints_a_removed_label_and_a_drain_during_a_rollout(fleet):
    await install(fleet)
    before, web = await uids(fleet), fleet.record()
    mistakes = {
        "a typo": (lambda: select(fleet, {"regoin": "eu"}), lambda: select(fleet, None)),
        "a taint on every cluster": (lambda: taint_all(fleet, DRAIN), lambda: taint_all(fleet)),
        "a removed label": (lambda: label(fleet, None), lambda: label(fleet, "p")),
    }
    for name, (make, undo) in mistakes.items():
        for step, held in ((make, len(PARTS) + 1), (undo, 0)):
            await step()
            await holds(fleet, held)
            assert (await uids(fleet), web.fewest_ready()) == (before, REPLICAS), name

    await fleet.until(lambda: sum(fleet.existing().values()) == REPLICAS)
    drained = max(fleet.ready(), key=fleet.ready().get)
    fleet.hold()
    new = workload(image="example.org/app:2")["spec"]["template"]
    await fleet.client.patch(DEPLOYMENT, WEB, {"spec": {"template": new}})
    await fleet.until(lambda: "app:2" in str(fleet.pods(drained)))
    await fleet.succeeds("drain", drained, "--yes", "--ignore-stateful", "--no-wait")

    async def has_surged():
        asked = [entry["spec"]["replicas"] for entry in (await fleet.collected()).values()]
        return sum(asked) > REPLICAS

    await fleet.until(has_surged)
    fleet.release()
    said = (await fleet.succeeds("drain", drained, "--yes", "--ignore-stateful")).stdout
    assert "safe to power off" in said and "db" in said
    assert drained not in fleet.existing()
    assert (await uids(fleet), web.fewest_ready()) == (before, REPLICAS)
