"""What the bridge makes of the agents' reports of workloads, and of Applications where there is no agent."""

import copy
from contextlib import suppress

import pytest

from kubeadmiral_py.api import crds, keys, kinds, times
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.argocd import conditions
from kubeadmiral_py.kube.transport import ApiError
from tests.support import build
from tests.support.argocd import (
    AUTOSCALED,
    EVEN,
    SERVICE,
    WEB,
    application,
    applications,
    generated,
    object_key,
    placement,
    pods,
    policy,
    report,
    secrets,
    workload_report,
)
from tests.support.live import until

RACING = {"source": {"kustomize": {"namespace": None}}}
MIXED_UP = {"spec": RACING, "status": {"sync": {"comparedTo": RACING}}}
IGNORING = {
    "spec": {"ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}]}
}
WITH_AUTOSCALER = {"status": {"resources": AUTOSCALED}}
OWNER = {"apiVersion": "argoproj.io/v1alpha1", "kind": "ApplicationSet", "name": "web", "uid": "1"}
PRESERVING = {"metadata": {"ownerReferences": [OWNER]}}
SURGED = {"a": 4, "b": 6, "c": 6}


async def drain(hub, cluster="a"):
    await hub.taint(cluster, build.DRAIN)
    await hub.settle()


async def test_a_report_overrules_argo_cds_health_and_the_weights_follow_a_drain(hub):
    await hub.serving()
    await hub.report(a=4, b=4, c=pods(4, 1))
    short = f"9 of 12 replicas are available: c ({WEB} has 1 of 4 pods available)"
    assert await hub.condition("Available") == ("False", "Unavailable", short)
    assert await hub.weights() == {"a": 4, "b": 4, "c": 1}
    await hub.report(c=4)
    await drain(hub)
    await hub.change(*applications(SURGED))
    assert (await hub.decisions(), await hub.weights()) == (SURGED, EVEN)
    first = {"clusterName": "a", "replicas": 4, "readyReplicas": 4, "draining": True, "weight": 4}
    assert (await hub.placement())["status"]["clusters"][0] == first
    await hub.report(b=6, c=6)
    assert await hub.decisions() == await hub.weights() == {"b": 6, "c": 6}

    before = hub.bridge.writes, hub.controller.writes
    await hub.advance(5)
    await hub.report(b=6, c=6)
    assert (hub.bridge.writes, hub.controller.writes) == before


async def test_an_unusable_report_is_unknown_and_removes_nothing(hub, caplog):
    await hub.serving()
    await hub.report(**EVEN)
    await drain(hub)
    await hub.change(*applications(SURGED))
    good = workload_report("b", hub.clock.time(), {WEB: pods(6)})
    for status, said in [
        ({"version": 2}, "has format version 2"),
        ({"workloads": None}, "is too large"),
        ({"workloads": "bm90IGd6aXA="}, "cannot be read"),
        ({"observedAt": times.format_time(hub.clock.time() - 121)}, "stopped at"),
        ({"observedAt": times.format_time(hub.clock.time() + 3600)}, "clock is wrong"),
        (None, "has no readable status"),
    ]:
        await hub.change(merge(good, {"status": status}))
        state, reason, message = await hub.condition("Delivered")
        assert (state, reason, said in message) == ("False", "ReportUnusable", True)
        assert (await hub.decisions(), await hub.weights()) == (SURGED, EVEN)
        assert (await hub.condition("Available"))[0] == "Unknown"
    assert "the agent's report of workloads has format version 2" in caplog.text
    assert "on b: the agent's report has no readable status" in (await hub.problems())["undelivered"]
    await hub.report(b=6, c=6)
    assert await hub.decisions() == {"b": 6, "c": 6}
    await hub.advance(121)
    assert (await hub.condition("Available"))[0] == "Unknown" and await hub.weights() == {"b": 6, "c": 6}
    assert hub.bridge.metric("argocd_cluster_problems") == 3


async def test_without_an_agent_a_revealing_application_is_unknown(hub):
    await hub.serving()
    for change, advice in [
        (MIXED_UP, "Set kustomize.namespace"),
        (WITH_AUTOSCALER, "Run the agent"),
        (IGNORING, "Remove that from ignoreDifferences"),
        (PRESERVING, "Remove preserveResourcesOnDeletion"),
    ]:
        await hub.change(merge(application("a", 4), change))
        state, _, message = await hub.condition("Available")
        assert state == "Unknown" and message.startswith("8 of 12 replicas are known to be") and advice in message
        assert (await hub.condition("Delivered"))[0] == "False"
    await hub.change(*(application(name, 4, health="Progressing") for name in EVEN))
    assert await hub.weights() == EVEN  # a rollout must not take a service out of its load balancer
    assert await hub.problems() == {}


@pytest.mark.parametrize(
    ("change", "found", "reason", "said"),
    [
        (IGNORING, pods(2), "CountNotApplied", "but it has 2. Remove replicas from ignoreDifferences"),
        (WITH_AUTOSCALER, pods(2, bounds=(2, 9)), "CountNotApplied", "minReplicas is 2. Write the count to"),
        (WITH_AUTOSCALER, pods(4, bounds=(4, 9), has_applied_count=True), "AutoscalerOverruled", "Remove replicas"),
        (WITH_AUTOSCALER, pods(3, bounds=(3, 3)), "AboveMaximum", "maxReplicas is 3"),
        ({}, None, "NotReported", f"does not find {WEB}"),
    ],
)
async def test_a_count_that_does_not_arrive_becomes_a_problem(hub, change, found, reason, said):
    await hub.serving()
    await hub.change(merge(application("a", 4), change))
    await hub.report(a=found)
    await hub.advance(31)
    state, given, message = await hub.condition("Delivered")
    assert (state, given, said in message) == ("False", reason, True)
    assert (await hub.placement())["status"]["availableReplicas"] == 8 + (found.available if found else 0)
    assert (await hub.weights())["a"] == (found.available if found else 0)


async def test_a_decision_without_an_application_is_a_problem_after_a_minute_and_a_restart(hub):
    await hub.start(*secrets(), policy(), placement())
    assert (await hub.condition("Delivered"))[:2] == ("Unknown", "NoApplication")
    await hub.advance(61)
    await hub.stop()
    await hub.start()
    assert (await hub.condition("Delivered"))[:2] == ("False", "NoApplication") and hub.bridge.writes == 0
    said = (await hub.problems())["undelivered"]
    assert (
        said.startswith("on a (and likewise b, c): no Application has") and "own namespace" in said and "3.3.9" in said
    )


async def test_pods_that_outlive_their_application_are_left_over(hub):
    await hub.serving()
    await hub.change(merge(application("a", 4), PRESERVING))
    await hub.report(**EVEN)
    await drain(hub)
    await hub.change(*applications({"b": 6, "c": 6}))
    await hub.report(b=6, c=6)
    await hub.delete(kinds.APPLICATION, "web-a")
    assert f"on a: {WEB} was left running" in (await hub.problems())["leftover"]
    await hub.report(a=None)
    assert [e["cluster"] for e in (await hub.client.get(kinds.OBJECT, object_key()))["status"]["clusters"]] == [
        "b",
        "c",
    ]


async def test_of_several_workloads_the_one_with_the_count_is_judged_and_its_requests_are_used(hub):
    async def finds(web, cache):
        found = {WEB: web, "StatefulSet shop/cache": cache}
        await hub.change(workload_report("a", hub.clock.time(), found))
        return (await hub.placement("shop"))["status"]["availableReplicas"]

    lists = [{"group": "apps", "kind": "StatefulSet", "namespace": "shop", "name": "cache"}, *SERVICE]
    await hub.start(*secrets("a"), policy(), placement("shop", 4, requests=None))
    await hub.change(application("a", 4, of="shop", lists=lists))
    assert await finds(pods(4, 3, requests={"cpu": 250}), pods(9, requests={"cpu": 2000})) == 3
    assert await finds(pods(4), pods(9, 0)) == 0
    await hub.delete(kinds.WORKLOAD_REPORT, "a")
    template = (await hub.client.get(kinds.OBJECT, object_key("shop")))["spec"]["template"]["spec"]["template"]
    assert template["spec"]["containers"][0]["resources"]["requests"] == {"cpu": "250m"}


async def test_a_move_waits_for_every_pod_of_the_applications_other_workloads(hub):
    async def finds(cluster, api):
        await hub.change(workload_report(cluster, hub.clock.time(), {WEB: pods(2), "Deployment shop/api": api}))

    lists = [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "api"}, *SERVICE]
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=2))
    await hub.change(application("a", 2, lists=lists))
    await finds("a", pods(4))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await finds("b", pods(4, 1))
    await hub.change(application("b", 2, lists=lists))
    assert (await hub.decisions(), (await hub.placement())["status"]["availableReplicas"]) == ({"a": 2, "b": 2}, 4)
    assert "Deployment shop/api, of the same Application, has 1 of 4" in (await hub.condition("Delivered"))[2]
    await finds("b", pods(4))
    assert await hub.decisions() == {"b": 2}


async def test_of_two_workloads_that_have_the_count_the_autoscaled_one_is_judged(hub):
    async def finds(web):
        await hub.change(workload_report("a", hub.clock.time(), {"Deployment shop/cache": pods(2)} | web))

    lists = [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "cache"}, *AUTOSCALED]
    await hub.start(*secrets("a"), policy(), placement("shop", 2))
    await hub.change(application("a", 2, of="shop", lists=lists))
    await finds({})
    await finds({WEB: pods(9, bounds=(2, 20))})
    assert (await hub.placement("shop"))["status"]["availableReplicas"] == 9


@pytest.mark.parametrize("has_agents", [True, False])
async def test_a_move_waits_for_the_application_of_every_application_set(hub, has_agents):
    def made_by(owner, cluster):
        return merge(generated(application(cluster, 2), owner), {"metadata": {"name": f"{owner}-{cluster}"}})

    def pruning(manifest):
        return merge(manifest, {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}})

    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=2))
    await hub.change(*(pruning(made_by(owner, "a")) for owner in ("front", "back")))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await hub.change(pruning(made_by("front", "b")))
    if has_agents:
        await hub.report(a=2, b=2)
    waiting, why = await hub.decisions(), (await hub.condition("Delivered"))[2]
    await hub.change(pruning(made_by("back", "b")))
    done = await hub.decisions()
    for each in ("front-a", "back-a", "front-b", "back-b"):
        await hub.client.patch(kinds.APPLICATION, f"argocd/{each}", {"metadata": {"finalizers": None}})
    assert (waiting, done) == ({"a": 2, "b": 2}, {"b": 2}) and "ApplicationSet back" in why


@pytest.mark.parametrize("way_out", ["the load falls", "consent"])
async def test_a_move_waits_while_a_second_autoscaler_has_added_pods(hub, way_out):
    async def finds(cluster, api):
        found = {WEB: pods(2), "Deployment shop/api": pods(api, bounds=(3, 20))}
        await hub.change(workload_report(cluster, hub.clock.time(), found))

    lists = [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "api"}, *SERVICE]
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=2))
    await hub.change(application("a", 2, lists=lists))
    await finds("a", 9)
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await finds("b", 3)
    await hub.change(application("b", 2, lists=lists))
    assert await hub.decisions() == {"a": 0, "b": 2}
    _, why = await hub.command("status")
    assert "added 6 pods" in why and "discard placement/argocd/web --from a" in why
    if way_out == "consent":
        await hub.client.patch(kinds.PLACEMENT, "argocd/web", {"metadata": {"annotations": {keys.DISCARD_COPIES: "a"}}})
        await hub.settle()
    else:
        await finds("a", 3)
    assert await hub.decisions() == {"b": 2}


async def test_a_move_waits_while_the_new_clusters_sync_has_failed(hub):
    failed = {"status": {"operationState": {"phase": "Failed", "message": "provided port is already allocated"}}}
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=3))
    await hub.change(application("a", 3))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await hub.change(merge(application("b", 3, sync="OutOfSync"), failed))
    await hub.report(a=3, b=3)
    assert await hub.decisions() == {"a": 3, "b": 3}
    assert "already allocated" in (await hub.condition("Delivered"))[2]
    await hub.change(merge(application("b", 3), failed))
    assert await hub.decisions() == {"b": 3}


@pytest.mark.parametrize(
    ("kind", "found", "runs"),
    [("batch/Job", pods(0), True), ("/Namespace", pods(7, bounds=(1, 20)), True), ("/Namespace", pods(0), False)],
)
async def test_a_count_of_0_does_not_pass_for_no_pods_in_a_drain(hub, kind, found, runs):
    lists = [*SERVICE, dict(zip(("group", "kind"), kind.split("/"), strict=True))]
    await hub.start(*secrets("ab"), policy(), placement(replicas=2))
    await hub.change(application("a", 1, lists=lists), application("b", 1, lists=lists))
    await hub.respecify(replicas=1)
    idle = min(decisions := await hub.decisions(), key=decisions.get)
    await hub.change(application(idle, 0, lists=lists), workload_report(idle, hub.clock.time(), {WEB: found}))
    assert (await hub.command("drain", idle, "--dry-run"))[0] == int(runs)


async def test_a_late_report_of_a_deleted_applications_pods_does_not_pass_for_its_successors(hub):
    on_a, on_b = (policy(placement=[{"cluster": name}]) for name in "ab")
    await hub.start(*secrets("ab"), on_a, placement(replicas=3))
    await hub.change(application("a", 3), on_b, application("b", 3))
    await hub.report(a=3, b=3)
    pruning = {"metadata": {"finalizers": ["resources-finalizer.argocd.argoproj.io"]}}
    await hub.client.patch(kinds.APPLICATION, "argocd/web-a", pruning)
    await hub.delete(kinds.APPLICATION, "web-a")
    await hub.change(on_a)
    await hub.client.patch(kinds.APPLICATION, "argocd/web-a", {"metadata": {"finalizers": None}})
    await hub.change(application("a", 3, health="Progressing"))
    assert await hub.decisions() == {"a": 3, "b": 3}
    await hub.change(application("a", 3))
    assert await hub.decisions() == {"a": 3}


def beside(cluster, count, **fields):
    """A second Application of web, for the Deployment api."""
    fields = {"lists": [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "api"}]} | fields
    return merge(application(cluster, count, **fields), {"metadata": {"name": f"api-{cluster}"}})


async def test_a_second_application_hides_no_autoscaler_and_is_awaited_until_it_lists_its_workloads(hub):
    async def finds(cluster, web, api):
        await hub.change(workload_report(cluster, hub.clock.time(), {WEB: web, "Deployment shop/api": api}))

    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=2))
    await hub.change(beside("a", 2), application("a", 2, lists=AUTOSCALED))
    await finds("a", pods(5, bounds=(2, 20)), pods(2, 0))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    assert await hub.decisions() == {"a": 2, "b": 5}
    await hub.change(beside("b", 5, lists=[], sync="Unknown"), application("b", 5, lists=AUTOSCALED))
    await finds("b", pods(5, bounds=(5, 20)), pods(5))
    await finds("b", pods(6, bounds=(5, 20)), pods(5, 4))
    await hub.change(beside("b", 5))
    assert await hub.decisions() == {"a": 2, "b": 5}
    await finds("b", pods(6, bounds=(5, 20)), pods(5))
    assert await hub.decisions() == {"b": 5}


async def test_a_move_waits_for_an_earlier_cut_that_only_one_application_has(hub):
    await hub.start(*secrets("ab"), policy(), placement(replicas=4))
    await hub.change(*(each(cluster, 2) for each in (beside, application) for cluster in "ab"))
    for cluster in "ab":
        await hub.change(workload_report(cluster, hub.clock.time(), {WEB: pods(2), "Deployment shop/api": pods(2)}))
    await hub.respecify(replicas=2)
    await hub.change(application("a", 1), application("b", 1))
    await hub.change(policy(placement=[{"cluster": "a"}]))
    assert await hub.decisions() == {"a": 2, "b": 1}


async def test_an_application_that_is_scaled_to_0_stays_for_its_other_workloads(hub):
    lists = [{"group": "apps", "kind": "Deployment", "namespace": "shop", "name": "api"}, *SERVICE]
    await hub.start(*secrets("ab"), policy(placement=[{"cluster": "a"}]), placement(replicas=1))
    await hub.respecify(replicas=0)
    await hub.change(application("a", 0, lists=lists))
    await hub.change(policy(placement=[{"cluster": "b"}]))
    await hub.change(application("b", 0, lists=lists, health="Progressing"))
    assert await hub.decisions() == {"a": 0, "b": 0}
    await hub.change(application("b", 0, lists=lists))
    assert await hub.decisions() == {"b": 0}


async def test_a_placement_that_is_applied_again_during_a_move_keeps_its_raised_floor(hub):
    await hub.start(*secrets("ab"), policy(), placement(replicas=10))
    await hub.change(*(application(cluster, 5, lists=AUTOSCALED) for cluster in "ab"))
    await hub.report(a=pods(8, bounds=(5, 30)), b=pods(8, bounds=(5, 30)))
    await hub.taint("a", build.DRAIN)
    await hub.advance(1)
    assert await hub.decisions() == {"a": 5, "b": 16}
    await hub.change(application("b", 16, lists=AUTOSCALED))
    await hub.report(b=pods(16, 13, bounds=(16, 30)))
    await hub.delete(kinds.PLACEMENT, "web")
    published = await hub.published()
    await hub.change(placement(replicas=10))
    await hub.advance(60)
    assert published[0] == {"a": 5, "b": 16} and all(each["b"] >= 16 and each.get("a") for each in published)


async def test_a_silent_agent_is_no_outage_while_argo_cd_shows_that_it_reaches_the_cluster(hub):
    async def after(seconds, status):
        await hub.advance(seconds)
        await hub.change(merge(application("a", 4), {"status": status(times.format_time(hub.clock.time()))}))
        found = conditions.find(await hub.cluster("a"), "Ready")
        return found["status"], found["reason"]

    await hub.start(*secrets("a"), report("a", hub.clock.time()), policy(), placement(replicas=4))
    await after(290, lambda now: {"operationState": {"phase": "Succeeded", "finishedAt": now}})
    assert await after(20, lambda now: {}) == ("True", "AgentSilent")
    assert hub.bridge.metric("argocd_cluster_problems") == 1
    assert await after(290, lambda now: {"reconciledAt": now}) == ("False", "ReportStale")  # as on a dead cluster
    assert (await hub.weights())["a"] == 0


async def test_the_last_releases_status_is_replaced_and_nothing_moves(hub):
    async def stores(clusters):
        with suppress(ApiError):  # until the server has loaded the CRD
            return await hub.client.patch(
                kinds.PLACEMENT, "argocd/web", {"status": {"clusters": clusters}}, status=True
            )

    await hub.serving()
    await hub.stop()
    (crd,) = (each for each in crds.definitions(optional=True) if each["spec"]["names"]["kind"] == "Placement")
    old = copy.deepcopy(crd)
    status = old["spec"]["versions"][0]["schema"]["openAPIV3Schema"]["properties"]["status"]
    status["properties"]["clusters"] = {"type": "string"}
    await hub.apply(old)
    await until(lambda: stores("a=4, b=4, c=4"))
    await hub.apply(crd)
    await hub.start()
    assert await hub.decisions() == await hub.weights() == EVEN
