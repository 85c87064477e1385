"""Restores, and lost federated objects. The decisions are lopsided, so that scheduling afresh would change them."""

import json
import random

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.api.mergepatch import merge
from tests.support.argocd import (
    application,
    application_set,
    applications,
    by_label,
    object_key,
    placement,
    policy,
    secret,
    secrets,
)
from tests.support.build import counts_of
from tests.support.live import until

LOPSIDED = {"b": 6, "c": 6}
SAVED = (kinds.PLACEMENT, kinds.SECRET, kinds.APPLICATION, kinds.POLICY, kinds.CLUSTER, kinds.OBJECT, kinds.STATUS)


async def lopsided(hub):
    """Cluster a joins late, and a new cycle would prefer it."""
    await hub.start(*secrets("bc"), policy(maxClusters=2), placement())
    await hub.change(secret("a"), *applications(LOPSIDED))
    await hub.change(placement("fresh"))
    assert await hub.decisions() == LOPSIDED != await hub.decisions("fresh")
    await hub.delete(kinds.PLACEMENT, "fresh")


async def lose_everything(hub):
    await hub.stop()
    backup = await hub.backup(*SAVED)
    await hub.wipe(*SAVED, kinds.TYPE_CONFIG)
    await hub.start()
    return backup


async def restore(hub, manifests):
    """One at a time, with all the time in the world for mistakes in between. What exists already is left."""
    for manifest in manifests:
        kind = next(kind for kind in SAVED if kind.name == manifest["kind"])
        if not await hub.client.find(kind, kinds.key_of(manifest)):
            await hub.change(manifest)


@pytest.mark.parametrize("seed", range(4))
async def test_a_restore_without_statuses_moves_nothing_in_any_order(hub, seed):
    await lopsided(hub)
    backup = await lose_everything(hub)
    published = await hub.published()
    if seed % 2:  # only what its owner wrote was saved
        backup = {kind: backup[kind] for kind in SAVED[:4]}
    manifests = [manifest for saved in backup.values() for manifest in saved]
    random.Random(seed).shuffle(manifests)
    for manifest in manifests:
        await restore(hub, [manifest])
        if published:  # Argo CD deletes the Application of a decision whose cluster it does not know
            assert {"cluster-b", "cluster-c"} <= hub.bridge.cache.secrets.keys()
    assert (published, (await hub.condition())[0]) == ([LOPSIDED], "True")
    await hub.respecify(replicas=14)  # its class is unknown until Argo CD lists its resources again, so it stays
    assert await hub.decisions() == {"b": 7, "c": 7}


async def test_a_placement_from_git_takes_its_decisions_from_its_applications(hub):
    published = await hub.published()
    await hub.start(placement(), secret("a"))
    await hub.change(application("b", 7))
    await hub.change(policy())
    assert (await hub.condition())[1] == "Restoring"
    await hub.change(application("c", 5, destination={"server": "https://c.invalid"}))
    await hub.change(secret("b"))
    await hub.advance(7200)
    assert (await hub.condition())[1:] == (
        "ClusterNotFound",
        "the destination of Application web-c is not in the fleet; "
        "give it a cluster Secret, or delete Application web-c",
    )
    await hub.change(secret("c"))
    assert (published, (await hub.condition())[0]) == ([{"b": 7, "c": 5}], "True")


async def test_too_few_applications_are_taken_for_all_after_a_minute(hub):
    await hub.start(*secrets(), policy(), application("b", 7), placement())
    assert await hub.decisions() is None
    await hub.advance(61)
    decisions = await hub.decisions()
    assert decisions["b"] == 7 and sum(decisions.values()) == 12


async def test_an_application_that_cannot_be_accounted_for_holds_its_placement(hub):
    uncounted = merge(application("a", 12), {"metadata": {"annotations": {keys.APPLICATION_REPLICAS: "{{.replicas}}"}}})
    await hub.start(*secrets(), policy(), uncounted, application("in-cluster", 12, of="api"))
    await hub.change(placement(), placement("api"))
    await hub.advance(7200)
    assert [await hub.decisions(), await hub.decisions("api")] == [None, None]
    assert (await hub.condition())[1] == "ApplicationUnreadable"
    assert (await hub.condition(name="api"))[2].startswith("cluster in-cluster is not in the fleet")


async def test_a_cluster_that_is_never_restored_is_given_up_after_an_hour(hub):
    await lopsided(hub)
    backup = await lose_everything(hub)
    await restore(hub, [*backup[kinds.PLACEMENT], *backup[kinds.POLICY], *backup[kinds.CLUSTER], *secrets("ab")])
    await hub.advance(3000)
    assert await hub.decisions() is None and await hub.cluster("c")
    await hub.advance(700)
    assert (await hub.decisions(), await hub.cluster("c")) == ({"a": 6, "b": 6}, None)


async def test_a_deleted_federated_object_comes_back_as_it_was(hub):
    await lopsided(hub)
    before, published = await hub.client.get(kinds.OBJECT, object_key()), await hub.published()
    await hub.delete(kinds.OBJECT, object_key())
    after = await hub.client.get(kinds.OBJECT, object_key())
    assert after["metadata"]["uid"] != before["metadata"]["uid"] and after["spec"] == before["spec"]
    assert after["metadata"]["annotations"][keys.TRIGGERS] == before["metadata"]["annotations"][keys.TRIGGERS]
    assert published == [LOPSIDED] and (await hub.condition("Available"))[0] == "True"


async def test_a_federated_cluster_that_is_deleted_while_its_secret_stays_loses_nothing(hub):
    await lopsided(hub)
    published = await hub.published()
    await hub.delete(kinds.CLUSTER, "b")
    assert (published, (await hub.condition())[0]) == ([LOPSIDED], "True") and await hub.cluster("b")


async def test_a_federated_cluster_that_is_deleted_while_the_bridge_is_down_loses_nothing(hub):
    await hub.start(*secrets("ab"), policy(mode="Duplicate"), placement(replicas=1, stateful=True))
    published = await hub.published()
    await hub.bridge.stop()
    await hub.delete(kinds.CLUSTER, "b")
    hub.bridge = await hub.launch_bridge()
    await until(lambda: hub.cluster("b"), 120)
    await hub.settle()
    assert published == [{"a": 1, "b": 1}]


async def test_nothing_is_taken_for_new_while_applications_cannot_be_read(hub):
    rbac, name = "rbac.authorization.k8s.io", "blind"
    role, binding = (
        Kind(each, f"{each.lower()}s", False, f"{rbac}/v1") for each in ("ClusterRole", "ClusterRoleBinding")
    )
    rule = {"apiGroups": ["", "core.kubeadmiral.io", "scheduler.kubeadmiral.io"], "resources": ["*"], "verbs": ["*"]}
    granted = {
        "roleRef": {"apiGroup": rbac, "kind": role.name, "name": name},
        "subjects": [{"kind": "User", "name": name}],
    }
    await hub.client.create(role, role.manifest(name, rules=[rule]))
    await hub.client.create(binding, binding.manifest(name, **granted))
    admin = json.loads(hub.plane.kubeconfig.read_text())["users"][0]["user"]
    await hub.apply(*secrets(), policy(), *applications(LOPSIDED), placement())

    hub.controller = await hub.launch()
    hub.bridge = await hub.launch_bridge(hub.plane.write_kubeconfig(name, admin | {"as": name}))
    await until(lambda: hub.bridge.metric("argocd_failing"), 120)
    assert (await hub.decisions(), await hub.client.find(kinds.OBJECT, object_key())) == (None, None)
    await hub.client.patch(role, name, {"rules": [rule | {"apiGroups": ["*"]}]})
    await hub.settle()
    assert await hub.decisions() == LOPSIDED


async def test_a_move_survives_the_loss_of_its_federated_object(hub):
    await hub.serving()
    await hub.taint("a", {"key": keys.DRAIN_TAINT, "effect": "NoExecute"})
    await hub.settle()
    published = await hub.published()
    await hub.delete(kinds.OBJECT, object_key())
    assert (published, (await hub.condition())[1]) == ([{"a": 4, "b": 6, "c": 6}], "Moving")
    await hub.change(*applications(LOPSIDED))
    assert await hub.decisions() == LOPSIDED


@pytest.mark.parametrize(
    ("text", "decisions"),
    [
        ('{"version":1,"clusters":{"b":9,"c":3}}', {"b": 9, "c": 3}),
        ('{"version":2,"clusters":[]}', None),
        ("not JSON", dict.fromkeys("abc", 4)),
    ],
)
async def test_the_records_format(hub, text, decisions):
    await hub.start(
        *secrets(), policy(), merge(placement(), {"metadata": {"annotations": {keys.LAST_DECISIONS: text}}})
    )
    assert await hub.decisions() == decisions
    assert ((await hub.placement())["metadata"]["annotations"][keys.LAST_DECISIONS] == text) == (decisions is None)


async def test_a_crash_after_any_write_of_a_recovery_loses_nothing(hub):
    await lopsided(hub)
    published = await hub.published()
    for writes in range(1, 5):
        await hub.bridge.stop()
        await hub.client.patch(kinds.PLACEMENT, "argocd/web", {"status": None}, status=True)
        await hub.client.delete(kinds.OBJECT, object_key())
        doomed = await hub.launch_bridge()
        await doomed.crash_after(writes)
        hub.bridge = await hub.launch_bridge()
        await hub.settle()
    assert (published, await hub.decisions()) == ([LOPSIDED], LOPSIDED)


@pytest.mark.parametrize(
    ("recorded", "first"),
    [
        ({"a": 6, "b": 3, "c": 3}, {"a": 0, "b": 6, "c": 6}),
        ({"a": 12}, {"a": 0, "b": 6, "c": 6}),
        ({"a": 4, "b": 6, "c": 6}, {"a": 4, "b": 6, "c": 6}),  # the Applications may only be behind
    ],
)
async def test_a_placement_from_an_old_export_takes_nothing_from_its_applications(hub, recorded, first):
    published, record = await hub.published(), json.dumps({"version": 1, "clusters": recorded})
    exported = merge(placement(), {"metadata": {"annotations": {keys.LAST_DECISIONS: record}}})
    await hub.start(*secrets(), policy(), *applications(LOPSIDED), exported)
    assert published[0] == first


@pytest.mark.parametrize("lost", [kinds.PLACEMENT, kinds.OBJECT])
async def test_a_cluster_without_its_secret_and_application_is_not_forgotten(hub, lost):
    await lopsided(hub)
    await hub.change(application_set(by_label("web")))
    await hub.delete(kinds.SECRET, "cluster-c")
    await hub.advance(1)
    await hub.delete(kinds.APPLICATION, "web-c")
    await hub.client.delete(lost, object_key() if lost is kinds.OBJECT else "argocd/web")
    await hub.change(placement())
    await hub.advance(100)
    assert counts_of(await hub.client.get(kinds.OBJECT, object_key())) == LOPSIDED  # which `drain` goes by
    await hub.change(secret("c"))
    await hub.advance(2)
    assert (await hub.decisions(), (await hub.condition())[0]) == (LOPSIDED, "True")
