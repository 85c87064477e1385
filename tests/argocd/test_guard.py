"""A Placement's class, what the guard holds, and consent."""

import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.store.stores import Options
from tests.support.argocd import (
    DATABASE,
    EVEN,
    SERVICE,
    application,
    application_set,
    applications,
    by_label,
    generated,
    object_key,
    placement,
    policy,
    report,
    secret,
    secrets,
)
from tests.support.build import DRAIN, counts_of

ON_A, ON_B, TYPO = (policy(placement=[{"cluster": name}]) for name in ("a", "b", "typo"))
STATELESS, STATEFUL = ["/Service", "apps/Deployment"], ["/PersistentVolumeClaim", "apps/StatefulSet"]


async def on_a(hub, lists=DATABASE, **spec):
    await hub.start(*secrets("ab"), ON_A, placement(replicas=1, **spec))
    await hub.change(application("a", 1, lists=lists))


async def annotations(hub):
    return (await hub.client.get(kinds.OBJECT, object_key()))["metadata"]["annotations"]


async def listed(hub):
    return json.loads((await annotations(hub))[keys.APPLICATION_KINDS])["kinds"]


async def consent(hub, clusters, kind=kinds.OBJECT):
    key = object_key() if kind is kinds.OBJECT else "argocd/web"
    await hub.client.patch(kind, key, {"metadata": {"annotations": {keys.DISCARD_COPIES: clusters}}})
    await hub.settle()


@pytest.mark.parametrize(
    ("lists", "stateful", "is_held"),
    [
        (SERVICE, None, False),
        (DATABASE, None, True),
        ([], None, True),
        (SERVICE, True, True),
        (DATABASE, False, False),
        ([*SERVICE, {"kind": "PersistentVolumeClaim", "hook": True}], None, True),
    ],
)
async def test_the_applications_give_the_class_unless_the_spec_does(hub, lists, stateful, is_held):
    await on_a(hub, lists, stateful=stateful)
    await hub.change(ON_B)
    expected = ({"a": 1}, "Held") if is_held else ({"a": 1, "b": 1}, "Moving")
    assert (await hub.decisions(), (await hub.condition())[1]) == expected


async def test_a_move_that_waits_for_the_class_starts_once_it_is_known(hub):
    await on_a(hub, [])
    await hub.change(ON_B)
    await hub.change(application("a", 1))
    assert await hub.decisions() == {"a": 1, "b": 1}
    await hub.change(application("b", 1, lists=[], sync="Unknown", health="Missing"))
    assert (await listed(hub), (await hub.condition())[1]) == (STATELESS, "Moving")
    await hub.change(application("b", 1))
    assert await hub.decisions() == {"b": 1}


async def test_a_move_goes_on_after_its_class_was_lost(hub):
    await on_a(hub, SERVICE)
    await hub.change(ON_B)
    published = await hub.published()
    await hub.delete(kinds.OBJECT, object_key())
    assert await listed(hub) == []
    await hub.change(application("b", 1, health="Progressing"))
    assert (published, (await hub.condition())[1]) == ([{"a": 1, "b": 1}], "Moving")
    await hub.change(application("b", 1))
    assert await hub.decisions() == {"b": 1}


async def test_one_application_adds_a_kind_and_only_all_of_them_remove_it(hub):
    await hub.serving()
    await hub.change(application("a", 4, lists=SERVICE + DATABASE, sync="Unknown"))
    for silent in (application("a", 4, lists=[]), application("a", 4, sync="Unknown")):
        await hub.change(silent)
        assert await listed(hub) == sorted(STATELESS + STATEFUL)
    await hub.delete(kinds.APPLICATION, "web-a")
    assert await listed(hub) == sorted(STATELESS + STATEFUL)
    await hub.change(application("a", 4))
    assert await listed(hub) == STATELESS


async def test_a_kind_stays_while_an_application_set_has_no_application(hub):
    await on_a(hub)
    await hub.change(application_set(by_label("web"), "data"), application("a", 1))
    assert await listed(hub) == sorted(STATELESS + STATEFUL)
    await hub.delete(kinds.APPLICATION_SET, "data")
    assert await listed(hub) == STATELESS


async def test_a_lost_class_is_unknown_until_every_ready_cluster_has_listed(hub):
    await hub.serving()
    await hub.change(application("a", 4, lists=[], sync="Unknown"))
    await hub.delete(kinds.OBJECT, object_key())
    assert await listed(hub) == []
    await hub.change(report("a", hub.clock.time() - 3600))
    assert await listed(hub) == STATELESS


async def test_an_invalid_placement_still_learns_that_it_has_data(hub):
    await on_a(hub, SERVICE)
    await hub.respecify(policy=None)
    await hub.change(application("a", 1, lists=DATABASE))
    await hub.change(ON_B)
    assert await hub.decisions() == {"a": 1}


async def test_a_hold_is_explained_survives_a_lost_object_and_ends_when_it_is_undone(hub):
    await on_a(hub)
    published = await hub.published()
    await hub.change(ON_B)
    status, reason, message = await hub.condition()
    assert (status, reason) == ("False", "Held")
    assert "list a PersistentVolumeClaim" in message and "PropagationPolicy argocd/p" in message
    assert "`kubeadmiral-py discard argocd/web --from a`" in message
    await hub.delete(kinds.OBJECT, object_key())
    assert (await hub.condition())[1] == "Held"
    await hub.change(ON_A)
    assert (published, await hub.condition()) == ([{"a": 1}], ("True", "Scheduled", ""))


@pytest.mark.parametrize("kind", [kinds.OBJECT, kinds.PLACEMENT], ids=lambda kind: kind.name)
async def test_consent_causes_nothing_survives_edits_and_then_moves_it_in_one_step(hub, kind):
    await on_a(hub)
    published = await hub.published()
    await consent(hub, "a", kind)
    await hub.respecify(requests={"cpu": "2"})
    await hub.change(application("a", 1, lists=DATABASE + SERVICE))
    assert published == [{"a": 1}]
    await hub.change(ON_B)
    assert published == [{"a": 1}, {"b": 1}]


async def test_the_record_does_not_bring_consent_back(hub):
    await on_a(hub)
    await consent(hub, "*")
    await hub.respecify(requests={"cpu": "2"})
    await hub.delete(kinds.OBJECT, object_key())
    await hub.change(ON_B)
    assert keys.DISCARD_COPIES not in await annotations(hub) and await hub.decisions() == {"a": 1}


@pytest.mark.parametrize("kind", [kinds.OBJECT, kinds.PLACEMENT], ids=lambda kind: kind.name)
async def test_a_discarded_last_copy_is_published_and_its_application_does_not_revive_it(hub, kind):
    await on_a(hub)
    await hub.change(TYPO)
    await consent(hub, "b", kind)
    assert await hub.decisions() == {"a": 1}
    await consent(hub, "a", kind)
    assert await hub.decisions() == {}
    await hub.stop()
    await hub.start()
    await hub.delete(kinds.OBJECT, object_key())
    assert (await hub.decisions(), (await hub.condition())[1]) == ({}, "Unschedulable")
    await hub.change(ON_B)
    assert await hub.decisions() == {"b": 1}


async def test_a_placement_that_a_scheduler_with_no_guard_emptied_stays_with_its_data(hub):
    await on_a(hub)
    published = await hub.published()
    await hub.controller.stop()
    hub.controller = await hub.launch(options=Options(guard=frozenset()))
    await hub.change(TYPO)
    assert (await hub.condition())[1] == "Unschedulable"
    await hub.controller.stop()
    hub.controller = await hub.launch()
    await hub.advance(31)
    await hub.change(ON_B)
    assert (published, (await hub.condition())[1]) == ([{"a": 1}], "Held")


async def test_a_drain_leaves_a_rollout_alone_until_the_new_replicas_are_healthy(hub):
    """Argo CD counts no pods, so a cluster that is not Healthy may be serving with all of its own."""
    await hub.serving()
    await hub.change(application("a", 4, health="Progressing"))
    await hub.taint("a", DRAIN)
    await hub.settle()
    assert await hub.decisions() == {"a": 4, "b": 6, "c": 6}
    await hub.change(*applications({"b": 6, "c": 6}))
    assert await hub.decisions() == {"b": 6, "c": 6}


async def test_a_federated_object_from_before_the_guard_gains_its_kinds_and_moves_nothing(hub):
    await hub.serving()
    await hub.stop()
    stored = await hub.client.get(kinds.OBJECT, object_key())
    await hub.client.update(kinds.OBJECT, merge(stored, {"metadata": {"annotations": {keys.APPLICATION_KINDS: None}}}))
    await hub.start()
    assert (await listed(hub), await hub.decisions(), hub.bridge.writes) == (STATELESS, EVEN, 1)


async def test_a_scheduler_that_is_upgraded_before_the_bridge_moves_no_database(hub):
    await on_a(hub)
    await hub.bridge.stop()
    await hub.client.patch(kinds.OBJECT, object_key(), {"metadata": {"annotations": {keys.APPLICATION_KINDS: None}}})
    await hub.change(ON_B)
    assert counts_of(await hub.client.get(kinds.OBJECT, object_key())) == {"a": 1}


def listing(kind, name="", namespace=""):
    group, _, kind = kind.rpartition("/")
    return {"group": group, "kind": kind, "name": name, "namespace": namespace}


async def beside(hub, own, theirs, mode="Divide"):
    """web and db are on a, with these resources. Then web's policy sends it to b, and Argo CD delivers it there."""
    on_a, on_b = (policy(mode=mode, placement=[{"cluster": name}]) for name in "ab")
    other = policy("q", placement=[{"cluster": "a"}])
    await hub.start(*secrets("ab"), on_a, other, placement(replicas=1), placement("db", 1, policy="q"))
    await hub.change(application("a", 1, lists=own), application("a", 1, of="db", lists=theirs))
    await hub.change(on_b)
    if (await hub.condition())[1] == "Held" and "b" not in await hub.decisions():
        await consent(hub, "a")
    await hub.change(application("b", 1, lists=own))


SHOP_DATABASE = [listing("apps/StatefulSet", "db", "shop")]
WIDGETS = listing("apiextensions.k8s.io/CustomResourceDefinition", "widgets.example.org")


@pytest.mark.parametrize(
    ("own", "theirs", "stays"),
    [
        ([listing("Namespace", "shop"), *SERVICE], SHOP_DATABASE, True),
        ([listing("Namespace", "shop")], SERVICE, True),
        ([listing("Namespace", "shop")], [], True),
        ([listing("Namespace", "shop")], [listing("ConfigMap", "settings", "shop")], False),
        ([listing("Namespace", "blog")], SHOP_DATABASE, False),
        ([WIDGETS], [listing("example.org/Widget", "gear", "shop")], True),
        ([WIDGETS], SHOP_DATABASE, False),
        ([listing("ConfigMap", "settings", "shop")], SHOP_DATABASE, True),
        ([listing("ConfigMap", "settings", "blog")], SHOP_DATABASE, False),
        ([listing("ConfigMap", "settings", "shop")], [listing("Service", "db", "shop")], False),
        ([listing("apps/DaemonSet", "logs", "system")], SHOP_DATABASE, True),
        ([listing("apps/DaemonSet", "logs", "system")], [listing("apps/DaemonSet", "dns", "system")], False),
    ],
)
async def test_an_application_stays_where_another_placement_needs_it(hub, own, theirs, stays):
    await beside(hub, own, theirs)
    assert await hub.decisions() == ({"a": 0, "b": 1} if stays else {"b": 1})
    assert ((await hub.condition())[1] == "Held") == stays


async def test_a_namespace_leaves_once_the_database_in_it_has_consent(hub):
    await beside(hub, [listing("Namespace", "shop")], SHOP_DATABASE, "Duplicate")
    assert await hub.decisions() == {"a": 1, "b": 1}
    assert "objects inside it there have no consent" in (await hub.condition())[2]
    await hub.client.patch(kinds.PLACEMENT, "argocd/db", {"metadata": {"annotations": {keys.DISCARD_COPIES: "a"}}})
    await hub.settle()
    await hub.advance(11)
    await hub.advance(10)
    assert await hub.decisions() == {"b": 1}


@pytest.mark.parametrize("own", [("ConfigMap", "settings", "shop"), ("Namespace", "shop")])
async def test_it_leaves_once_the_application_that_may_use_it_is_deleted(hub, own):
    await beside(hub, [listing(*own)], SERVICE)
    await hub.respecify("db", replicas=0)  # an autoscaler, or another workload, would go on running pods
    await hub.advance(11)
    assert await hub.decisions() == {"a": 0, "b": 1}
    await hub.respecify("db", replicas=1)
    await hub.change(policy("q", placement=[{"cluster": "b"}]), application("b", 1, of="db"))
    await hub.advance(11)
    assert (await hub.decisions("db"), await hub.decisions()) == ({"b": 1}, {"a": 0, "b": 1})
    await hub.delete(kinds.APPLICATION, "db-a")
    await hub.advance(11)
    assert "a" in await hub.decisions(), "the other's federated object may only be being made again"
    await hub.advance(10)
    assert await hub.decisions() == {"b": 1}


async def test_the_data_of_an_application_without_the_label_counts(hub):
    await on_a(hub, SERVICE)
    metadata = {"name": "db-a", "labels": None, "annotations": None}
    unlabelled = merge(generated(application("a", 1, lists=DATABASE), "db"), {"metadata": metadata})
    await hub.change(application_set(by_label("web"), "db"), unlabelled)
    await hub.change(ON_B)
    assert (await hub.decisions(), (await hub.condition())[1]) == ({"a": 1}, "Held")


BASE = [listing("ConfigMap", "settings", "shop"), listing("Service", "web", "shop")]


@pytest.mark.parametrize("mode", ["Duplicate", "Divide"])
async def test_a_held_namespace_is_copied_to_where_its_workload_moves(hub, mode):
    def policies(cluster):
        return policy("q", mode, placement=[{"cluster": cluster}]), policy(placement=[{"cluster": cluster}])

    await hub.start(*secrets("ab"), *policies("a"), placement(replicas=3), placement("base", 1, policy="q"))
    await hub.change(application("a", 3), application("a", 1, of="base", lists=[listing("Namespace", "shop"), *BASE]))
    await hub.change(policies("b")[0])
    assert await hub.decisions("base") == {"a": 1}
    await hub.change(policies("b")[1])
    await hub.advance(11)
    assert await hub.decisions("base") == {"a": 1, "b": int(mode == "Duplicate")}


@pytest.mark.parametrize(("namespace", "joins"), [("shop", True), ("blog", False)])
@pytest.mark.parametrize("is_new", [True, False])
async def test_supporting_objects_join_a_workload_on_a_cluster_that_came_later(hub, is_new, namespace, joins):
    lists = [listing("apps/Deployment", "web", namespace)]
    await hub.start(*secrets("a"), policy("q", "Duplicate"), ON_A, placement("base", 1, policy="q"))
    await hub.change(application("a", 1, of="base", lists=BASE))
    if not is_new:
        await hub.change(placement(replicas=3), application("a", 3, lists=lists))
    await hub.change(secret("b"))
    assert await hub.decisions("base") == {"a": 1}
    await hub.change(ON_B)
    if is_new:
        await hub.change(placement(replicas=3))
        await hub.change(application("b", 3, lists=lists))
    assert ("b" in await hub.decisions("base")) == joins


async def test_a_drain_says_that_it_cannot_vouch_for_copies_on_clusters_without_an_agent(hub):
    await hub.start(*secrets("ab"), policy(mode="Duplicate"), placement(replicas=2))
    await hub.change(*applications({"a": 2, "b": 2}))
    assert "with no agent" in (await hub.command("drain", "a", "--dry-run"))[1]
    await hub.change(report("b", hub.clock.time()))
    _, plan = await hub.command("drain", "a", "--dry-run")
    assert "other copies on b" in plan and "with no agent" not in plan
