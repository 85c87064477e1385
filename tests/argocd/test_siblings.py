"""Applications that are Synced and Healthy, but deliver less than the Placement's others, or the same twice."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.argocd import SERVICE, application, object_key, placement, policy, pruning, secrets

ONLY_A_SERVICE, CRON_JOB = [{"kind": "Service"}], [{"group": "batch", "kind": "CronJob"}]
ROLLOUT = [{"group": "argoproj.io", "kind": "Rollout"}]
CACHE, FRONT, RENAMED = ([SERVICE[0] | {"name": name}] for name in ("cache", "front", "web-b"))


def delivering(cluster, *listed):
    """One ApplicationSet makes an Application for each list of resources, as a matrix does."""
    return [
        merge(pruning(application(cluster, 5, lists=each)), {"metadata": {"name": f"web-{number}-{cluster}"}})
        for number, each in enumerate(listed)
    ]


async def move_to_b(hub, old, new):
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=5, stateful=False))
    await hub.change(*delivering("a", *old))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await hub.change(*delivering("b", *new))
    await hub.advance(60)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (SERVICE, ONLY_A_SERVICE),
        (SERVICE, []),
        (SERVICE + CACHE, CACHE),
        (FRONT, CRON_JOB),
        (ROLLOUT, ONLY_A_SERVICE),
        (FRONT + CACHE, CACHE),
    ],
)
async def test_a_move_waits_for_a_workload_that_an_overlay_leaves_out(hub, old, new):
    await move_to_b(hub, [old], [new])
    assert await hub.decisions() == {"a": 5, "b": 5}
    _, reason, message = await hub.condition("Delivered")
    assert (reason, message.startswith("b: it is Synced, but lacks")) == ("WorkloadMissing", True)
    assert not (await hub.weights())["b"]

    await hub.change(*delivering("b", old))
    assert await hub.decisions() == {"b": 5}


@pytest.mark.parametrize(("old", "new"), [([SERVICE], [RENAMED]), ([SERVICE, ONLY_A_SERVICE],) * 2])
async def test_a_renamed_workload_or_an_application_without_pods_is_no_flaw(hub, old, new):
    await move_to_b(hub, old, new)
    assert await hub.decisions() == {"b": 5}


async def test_the_only_copy_of_a_lesser_workload_leaves_with_consent(hub):
    await move_to_b(hub, [SERVICE + CACHE], [SERVICE])
    assert "lacks Deployment shop/cache that a has" in (await hub.condition("Delivered"))[2]
    await hub.client.patch(kinds.OBJECT, object_key(), {"metadata": {"annotations": {keys.DISCARD_COPIES: "a"}}})
    await hub.settle()
    assert await hub.decisions() == {"b": 5}


@pytest.mark.parametrize(
    ("on_a", "on_b"), [(SERVICE + CACHE, SERVICE), ([*ONLY_A_SERVICE, {"kind": "Unheard"}], ONLY_A_SERVICE)]
)
async def test_clusters_may_differ_in_their_lesser_resources(hub, on_a, on_b):
    await hub.start(*secrets("ab"), policy(), placement(replicas=10))
    await hub.change(*delivering("a", on_a), *delivering("b", on_b))
    assert (await hub.condition("Delivered"))[0] == "True"


async def test_a_workload_that_is_delivered_twice_is_named(hub):
    await hub.start(*secrets("a"), policy(), placement(replicas=5))
    await hub.change(*delivering("a", SERVICE, SERVICE))
    _, reason, message = await hub.condition("Delivered")
    assert (reason, "both deliver Deployment shop/web" in message) == ("DeliveredTwice", True)
