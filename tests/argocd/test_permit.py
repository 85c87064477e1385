"""Which Applications the bridge lets an ApplicationSet delete. tests/deploy has the admission policy that reads it."""

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.client import Scope
from tests.support.argocd import (
    DATABASE,
    EVEN,
    application,
    application_set,
    applications,
    by_label,
    placement,
    policy,
    pruning,
    secrets,
)

WITHOUT_A = policy(placement=[{"cluster": "b"}, {"cluster": "c"}])
PERMIT = "argocd/kubeadmiral-py"


async def permitted(hub):
    names = {
        each["metadata"]["uid"]: each["metadata"]["name"] for each in await hub.client.items(Scope(kinds.APPLICATION))
    }
    return sorted(
        names[uid] for uid in (await hub.client.get(kinds.DELETION_PERMIT, PERMIT))["spec"]["applicationUids"]
    )


async def leave_a(hub):
    await hub.serving()
    await hub.change(WITHOUT_A)
    assert await permitted(hub) == []
    await hub.change(*applications({"b": 6, "c": 6}))
    assert await hub.decisions() == {"b": 6, "c": 6}


def database(cluster):
    """It is made by a second ApplicationSet."""
    return merge(pruning(application(cluster, 1, lists=DATABASE), "db"), {"metadata": {"name": f"db-{cluster}"}})


async def test_only_a_dropped_clusters_application_is_permitted_however_late_argo_cd_is(hub):
    await leave_a(hub)
    assert await permitted(hub) == ["web-a"]

    await hub.bridge.stop()
    await hub.client.delete(kinds.DELETION_PERMIT, PERMIT)
    hub.clock.advance(3600)
    hub.bridge = await hub.launch_bridge()
    await hub.settle()
    assert await permitted(hub) == ["web-a"]

    await hub.delete(kinds.APPLICATION, "web-a")
    assert (await permitted(hub), "dropped" in (await hub.placement())["status"]) == ([], False)


async def test_the_permit_ends_when_the_cluster_is_decided_again(hub):
    await leave_a(hub)
    await hub.change(policy(placement=[{"cluster": "a"}]))
    assert ("a" in await hub.decisions(), await permitted(hub)) == (True, [])


async def test_an_application_that_was_being_created_at_the_drop_is_permitted(hub):
    await leave_a(hub)
    await hub.change(merge(application("a", 4), {"metadata": {"name": "late"}}))
    assert await permitted(hub) == ["late", "web-a"]


async def test_an_application_that_joins_a_placement_in_use_is_kept_and_named(hub):
    """Its cluster was dropped long ago, and another Application there is still to be deleted."""
    hub.clock.advance(3600)
    await leave_a(hub)
    await hub.change(database("a"))
    assert await permitted(hub) == ["web-a"]
    _, reason, message = await hub.condition("Delivered")
    assert (reason, "Application db-a" in message) == ("DeletionRefused", True)
    assert "Application db-a" in (await hub.problems())["leftover"]


async def test_an_application_set_that_is_being_deleted_may_delete_its_applications(hub):
    owner = merge(application_set(by_label("web"), "db"), {"metadata": {"finalizers": ["example.org/in-order"]}})
    await hub.serving()
    await hub.change(owner, database("a"))
    assert await permitted(hub) == []
    await hub.delete(kinds.APPLICATION_SET, "db")
    assert await permitted(hub) == ["db-a"]


async def test_deleting_a_placement_permits_nothing(hub):
    await hub.serving()
    await hub.delete(kinds.PLACEMENT, "web")
    assert len(await hub.client.items(Scope(kinds.APPLICATION, "argocd", keys.PLACEMENT_LABEL))) == 3
    assert await permitted(hub) == []


async def test_a_renamed_placement_does_not_take_back_an_application_that_was_let_go(hub):
    await hub.start(*secrets(), policy(), placement(), application_set(by_label("web")))
    await hub.change(*map(pruning, applications(EVEN)), WITHOUT_A)
    await hub.change(*map(pruning, applications({"b": 6, "c": 6})))
    await hub.delete(kinds.PLACEMENT, "web")
    await hub.bridge.stop()
    hub.bridge = await hub.launch_bridge()
    await hub.change(application_set(by_label("store")))
    published = await hub.published()
    await hub.change(placement("store"))
    assert (published, await permitted(hub)) == ([{"b": 6, "c": 6}], ["web-a"])
