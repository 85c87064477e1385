"""An Application that is Synced and Healthy, but lacks what its ApplicationSet's other Applications deliver."""

import pytest

from tests.support.argocd import SERVICE, application, placement, policy, pruning, secrets

ONLY_A_SERVICE = [{"kind": "Service"}]
CACHE = {"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "cache"}
RENAMED = [SERVICE[0] | {"name": "web-b"}]


async def move_to_b(hub, old, new):
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=5))
    await hub.change(pruning(application("a", 5, lists=old)))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await hub.change(pruning(application("b", 5, lists=new)))
    await hub.advance(60)


@pytest.mark.parametrize(
    ("old", "new"), [(SERVICE, ONLY_A_SERVICE), (SERVICE, []), ([*SERVICE, CACHE], [CACHE]), (RENAMED, ONLY_A_SERVICE)]
)
async def test_a_move_waits_for_a_workload_that_an_overlay_leaves_out(hub, old, new):
    await move_to_b(hub, old, new)
    assert await hub.decisions() == {"a": 5, "b": 5}
    _, reason, message = await hub.condition("Delivered")
    assert (reason, "Application web-b is Synced, but lacks" in message) == ("WorkloadMissing", True)
    assert not (await hub.weights())["b"]

    await hub.change(pruning(application("b", 5, lists=old)))
    assert await hub.decisions() == {"b": 5}


@pytest.mark.parametrize(("old", "new"), [(SERVICE, RENAMED), ([*SERVICE, CACHE], SERVICE)])
async def test_an_overlay_may_rename_the_workload_or_leave_a_lesser_one_out(hub, old, new):
    await move_to_b(hub, old, new)
    assert await hub.decisions() == {"b": 5}
