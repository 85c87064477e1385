"""The real Argo CD delivers examples/argocd from a git repository to the members, and their pods are counted."""

import asyncio
import json
import random
from collections import Counter

import pytest

from kubeadmiral_py.api import keys, kinds, placements
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.sandbox.argocd import traffic
from kubeadmiral_py.sandbox.resources import CLAIM, JOB, POD, STATEFUL_SET
from kubeadmiral_py.sandbox.standins.kubelet import NEVER_READY
from tests.support import build
from tests.support.argocd import as_backed_up, object_key
from tests.support.argocd_fleet import example, listening
from tests.support.command import EXAMPLES
from tests.support.members import finish_job, volume_claim, workload

HALVES = {"a": 5, "b": 5}
CRON_JOB = kinds.Kind("CronJob", "cronjobs", True, "batch/v1")


def profiled(config, **weights):
    """The example's policy with these weights, and a profile with these plugins."""
    return [build.profile(config=config), merge(weighted(**weights), {"spec": {"schedulingProfile": "x"}})]


def patches(kind, **fields):
    """An Application's source that sets these fields in the spec of its resource of this kind."""
    operations = [{"op": "add", "path": f"/spec/{name}", "value": value} for name, value in fields.items()]
    return [{"target": {"kind": kind}, "patch": json.dumps(operations)}]


def weighted(**weights):
    (policy,) = example("policy.yaml")
    policy["spec"]["placement"] = build.listed(**{name: {"weight": weight} for name, weight in weights.items()})
    return policy


async def test_replicas_are_divided_unevenly_and_scaled_by_hand_or_from_the_hub(argo):
    """An even split would hide that one Application was rendered with the other's count."""
    arn = "arn:aws:eks:eu-west-1:111122223333:cluster/C"
    policy = weighted(a=7, b=3, **{placements.cluster_name(arn): 5})
    await argo.serve("ab", "kustomize.yaml", "helm.yaml", instead=[policy])
    await argo.runs({"a": 3, "b": 1}, "api")
    await argo.available({"a": 7, "b": 3})
    assert (await argo.kubectl("get", "placement", "web")).split()[:11] == [
        *("NAME", "REPLICAS", "AVAILABLE", "STATUS", "CLUSTERS", "AGE"),
        *("web", "10", "10", "Scheduled", "a=7,"),
    ]
    await argo.kubectl("scale", "placement", "api", "--replicas=10")
    await argo.kubectl("wait", "placement/api", "--for=condition=Available", "--timeout=300s")
    await argo.runs({"a": 7, "b": 3}, "api")

    await argo.join("c", arn)
    await argo.set_load(argo.client, "argocd", 1500)
    argo.run_autoscaler_on_hub()
    await argo.apply(*example("hub-autoscaler.yaml"))
    await argo.runs({"a": 7, "b": 3, "c": 5})
    await argo.set_load(argo.client, "argocd", 100)
    await argo.runs({"a": 2, "b": 1, "c": 1})


def test_argo_cd_listens_on_loopback_or_in_a_network_of_its_own(argo_cd):
    processes, _ = argo_cd
    listeners = {name: listening(process.child.pid) for name, process in processes.items()}
    assert all(listeners[name] for name in ("redis", "repo-server", "applicationset-controller"))
    assert {address for found in listeners.values() for address in found} == {"0100007F"}


async def test_draining_and_refilling_every_member_fails_no_request(argo):
    thirds = {"a": 4, "b": 4, "c": 4}
    await asyncio.gather(*map(argo.agent, thirds))
    await argo.serve(thirds, instead=profiled({"GracefulMove": {"trafficDelay": "2s"}}, **dict.fromkeys(thirds, 1)))
    await argo.apply_example("kustomize.yaml", spec={"replicas": 12, "requests": None})
    await argo.available(thirds)
    pods, follower = argo.record(), EXAMPLES / "traffic" / "nginx_weights.py"
    async with traffic.under_load(argo.plane, list(thirds), argo.ready, follower, "argocd/web") as answers:
        for member in thirds:
            await argo.succeeds("drain", member, "--yes", "--no-wait")
            await argo.available({name: 6 for name in thirds if name != member})
            await argo.succeeds("uncordon", member, "--yes")
            await argo.succeeds("rebalance", "--yes", "--no-wait")
            await argo.available(thirds)
    assert (set(answers), pods.fewest_ready()) == (set(thirds), 12), answers


async def test_a_drain_keeps_the_pods_that_a_members_autoscaler_added(argo):
    (autoscaler,), (_, generator) = example("hub-autoscaler.yaml"), example("autoscaled.yaml")
    floor = generator["spec"]["template"]["spec"]["source"]["kustomize"]["patches"]
    by_requests = patches("HorizontalPodAutoscaler", metrics=autoscaler["spec"]["metrics"])
    for member, requests in (("a", 1500), ("b", 100)):
        await argo.set_load(argo.clients[member], "shop", requests)
        await argo.agent(member)
    await argo.serve("ab", instead=[weighted(a=1, b=1)])
    await argo.apply_example("autoscaled.yaml", source={"kustomize": {"patches": floor + by_requests}})
    await argo.runs({"a": 15, "b": 5}, "store")
    await argo.kubectl("wait", "placement/store", "--for=jsonpath={.status.availableReplicas}=20", "--timeout=200s")
    assert await argo.decisions("store") == HALVES

    pods = argo.record("store")
    assert "safe to power off" in (await argo.succeeds("drain", "a", "--yes")).stdout
    assert await argo.copy("a", "store") is None and list(await argo.applications()) == ["store-b"]
    assert (argo.ready("store"), await argo.decisions("store"), pods.fewest_ready()) == ({"b": 20}, {"b": 20}, 20)


async def test_a_faulty_set_up_is_named_and_never_passes_for_available(argo):
    async def apply(name, file="kustomize.yaml", kustomize=None, spec=None, **changes):
        """Each goes to a namespace of its own."""
        template = {"spec": {"destination": {"namespace": name}} | (spec or {})}
        renames = {": web": f": {name}", '"web-': f'"{name}-', ": store": f": {name}", '"store-': f'"{name}-'}
        source = {
            "kustomize": {"namespace": name, "replicas": [{"name": "web", "count": "{{.replicas}}"}]}
            | (kustomize or {})
        }
        await argo.apply_example(file, source=source, template=template, **changes, **renames)

    async def reasons(**wanted):
        for name, reason in wanted.items():
            await argo.until_condition(name, "Delivered", reason=reason)

    beside_autoscaler = {"patches": None, "replicas": [{"name": "store", "count": "{{.replicas}}"}]}
    ignored = {
        "ignoreDifferences": [{"group": "apps", "kind": "Deployment", "jsonPointers": ["/spec/replicas"]}],
        "syncPolicy": {"syncOptions": ["CreateNamespace=true", "RespectIgnoreDifferences=true"]},
    }
    await argo.serve("ab", instead=[weighted(a=7, b=3)])
    await apply("mixed", kustomize={"namespace": None})
    await apply("ignored", "autoscaled.yaml", beside_autoscaler, ignored)
    await apply("undone", "autoscaled.yaml", beside_autoscaler)
    await apply("kept", preserves=True)
    await apply("lost", spec={"project": "absent"})
    await reasons(
        mixed="CountsMixedUp", ignored="PodsUnknown", undone="PodsUnknown", kept="PodsUnknown", lost="NoApplication"
    )
    for name in ("mixed", "ignored", "undone", "kept", "lost"):
        assert (await argo.condition(name, "Available"))["status"] != "True"

    await asyncio.gather(*map(argo.agent, "ab"))
    await reasons(mixed="CountsMixedUp", ignored="CountNotApplied", undone="AutoscalerOverruled", kept="Delivered")
    for name in ("ignored", "kept"):
        await argo.until_condition(name, "Available", status="True")
    await argo.succeeds("drain", "a", "--yes", "--no-wait", "--ignore-stateful")
    await reasons(kept="DeletionIncomplete", ignored="CountNotApplied")
    waiting = await argo.command("drain", "a", "--yes", "--ignore-stateful", "--timeout=3s")
    assert waiting.returncode and "Deployment kept/web was left running" in waiting.stdout + waiting.stderr
    running = Counter((member, pod["metadata"]["namespace"]) for member in "ab" for pod in argo.pods(member, "store"))
    assert (running["a", "ignored"], running["b", "ignored"]) == (7, 3)


async def test_a_database_a_job_and_a_cron_job_come_through_a_typo_taints_and_a_drain(argo, tmp_path):
    async def in_members():
        return {
            (member, kind.name, each["metadata"]["name"], each["metadata"]["uid"])
            for member, client in argo.clients.items()
            for kind in (STATEFUL_SET, CLAIM, JOB, CRON_JOB, POD)
            for each in await client.items(Scope(kind))
            if "deletionTimestamp" not in each["metadata"]
        }

    async def set_taints(*taints):
        for cluster in "ab":
            await argo.client.patch(kinds.CLUSTER, cluster, {"spec": {"taints": list(taints)}})

    async def nothing_is_lost(reason):
        await argo.until_scheduled(reason, *names)
        await argo.has_polled("db")
        assert (await argo.applications(), await in_members()) == before

    names, job, (policy,) = ("db", "migrate", "nightly"), workload("migrate", 1, kind=JOB), example("policy.yaml")
    schedule = {"schedule": "0 3 * * *", "jobTemplate": {"spec": job["spec"]}}
    await argo.serve("a", has_profile=False)
    await argo.deliver(
        tmp_path,
        db=[workload("db", 1, kind=STATEFUL_SET, claim="data"), volume_claim()],
        migrate=[job],
        nightly=[CRON_JOB.manifest("nightly", build.NAMESPACE, spec=schedule)],
    )
    await argo.runs({"a": 1}, "db")
    await argo.runs({"a": 1}, "migrate")
    await finish_job(argo.kubelets["a"], "migrate")
    await argo.until(lambda: argo.copy("a", "nightly", CRON_JOB))
    await argo.join("b")
    before, pods = (await argo.applications(), await in_members()), argo.record("db")
    assert len(before[1]) == 6

    await argo.apply(merge(policy, {"spec": {"clusterSelector": {"region": "eurpoe"}}}))
    await nothing_is_lost("Held")
    await argo.apply(policy)
    await argo.until_scheduled("Scheduled", *names)

    await set_taints({"key": "maintenance", "effect": "NoExecute"})
    await nothing_is_lost("Held")
    await set_taints()
    await argo.until_scheduled("Scheduled", *names)

    refused = await argo.command("drain", "a", "--yes")
    assert refused.returncode and "argocd/db" in refused.stdout + refused.stderr
    assert "argocd/db" in (await argo.succeeds("drain", "a", "--ignore-stateful", "--yes")).stdout
    await nothing_is_lost("Held")
    assert pods.ready == [{"a": 1}]

    # A new Placement would go to b, since a is drained. The Applications keep their names.
    generator = await argo.client.get(kinds.APPLICATION_SET, "argocd/db")
    switched = json.loads(json.dumps(generator["spec"]).replace('/decided": "db"', '/decided": "orders"'))
    switched["template"]["metadata"]["labels"][keys.PLACEMENT_LABEL] = "orders"
    await argo.apply(kinds.PLACEMENT.manifest("orders", "argocd", spec={"policy": "europe"}))
    await argo.until_scheduled("Scheduled", "orders")
    await argo.client.patch(kinds.APPLICATION_SET, "argocd/db", {"spec": switched})
    await argo.until_scheduled("Held", "orders")
    await argo.has_polled("db")
    await argo.until_condition("orders", "Delivered", status="True")
    assert await in_members() == before[1]

    # With consent, even a copy that has nowhere to go is deleted.
    await set_taints({"key": "maintenance", "effect": "NoExecute"})
    await argo.succeeds("discard", "argocd/nightly", "--from", "a", "--yes")

    async def is_discarded():
        return set(await argo.applications()) == {"db-a", "migrate-a"}

    await argo.until(is_discarded)
    assert await in_members() == {each for each in before[1] if each[1] != CRON_JOB.name}


async def test_no_edit_of_an_application_set_or_a_cluster_deletes_a_database(argo, tmp_path):
    async def edit(old, new):
        spec = json.dumps((await argo.client.get(kinds.APPLICATION_SET, "argocd/db"))["spec"])
        assert old in spec
        change = [{"op": "replace", "path": "/spec", "value": json.loads(spec.replace(old, new))}]
        await argo.kubectl("patch", "applicationset", "db", "--type=json", f"--patch={json.dumps(change)}")

    async def stays():
        await argo.has_polled("db")
        refused = argo.refused_deletions()
        await argo.until(lambda: argo.refused_deletions() > refused)
        assert before.items() <= (await argo.applications()).items()

    async def preserve(value):
        policy = {"syncPolicy": {"preserveResourcesOnDeletion": value}}
        await argo.client.patch(kinds.APPLICATION_SET, "argocd/db", {"spec": policy})
        await argo.has_polled("db")

    async def rename_cluster(name):
        await argo.client.patch(kinds.SECRET, "argocd/cluster-a", {"stringData": {"name": name}})

    await argo.serve("a")
    await argo.deliver(tmp_path, db=[workload("db", 1, kind=STATEFUL_SET, claim="data"), volume_claim()])
    await argo.runs({"a": 1}, "db")
    before, pods = await argo.applications(), argo.record("db")
    claim = (await argo.copy("a", "data", CLAIM))["metadata"]

    await edit('"name": "{{.clusterName}}"', '"server": "{{.server}}"')
    await argo.has_polled("db")
    await rename_cluster("a2")
    await stays()
    await rename_cluster("a")

    with pytest.raises(AssertionError, match="renaming the Applications would delete"):
        await edit('"db-{{', '"orders-{{')
    await preserve(True)
    await edit('"db-{{', '"orders-{{')
    await argo.has_polled("db")
    await preserve(False)
    before = await argo.applications()
    assert list(before) == ["orders-a"]

    await argo.join("b")
    await argo.apply(merge(weighted(b=1), {"metadata": {"name": "only-b"}}))
    await argo.apply_example("kustomize.yaml", spec={"policy": "only-b", "replicas": 1})
    await argo.available({"b": 1})
    await edit('": "db"}', '": "web"}')
    await stays()
    await argo.until_condition("web", "Delivered", reason="DeletionRefused")
    waiting = await argo.command("drain", "a", "--yes", "--timeout=3s")
    assert waiting.returncode and "argocd/db" in waiting.stdout + waiting.stderr
    assert (await argo.copy("a", "data", CLAIM))["metadata"].keys() == claim.keys() and pods.fewest_ready("a") == 1

    await argo.kubectl("delete", "application", "orders-a", "--wait=false")
    await argo.has_pods({"b": 1}, "db")


async def test_replicas_leave_a_dead_member_or_a_silent_agent_and_return(argo):
    quick = {"KeepPlacement": {}, "GracefulMove": {}, "Failover": {"after": "1s", "returnAfter": "1s"}}
    agent, _ = await asyncio.gather(*map(argo.agent, "ab"))
    await argo.serve("ab", "kustomize.yaml", instead=profiled(quick, a=1, b=1), stale_after=8)
    await argo.available(HALVES)
    argo.members["a"].stop()
    await argo.until(lambda: argo.ready().get("b") == 10)
    await argo.until_decided({"b": 10})

    pods = argo.record()
    await argo.restart("a")
    await argo.available(HALVES)
    await agent.aclose()
    await argo.available({"b": 10})
    assert pods.fewest_ready() >= 10


async def test_pods_that_never_become_ready_move_unless_the_image_is_bad(argo):
    quick = {"KeepPlacement": {}, "GracefulMove": {}, "Failover": {"unhealthyAfter": "5s"}}
    bad = {"images": [f"registry.k8s.io/pause=example.org/{NEVER_READY}"]}
    argo.kubelets["a"].hold()
    await asyncio.gather(*map(argo.agent, "ab"))
    await argo.serve("ab", instead=profiled(quick, a=1, b=1))
    await argo.apply_example("autoscaled.yaml", source={"kustomize": bad})
    await argo.has_pods(HALVES, "store")
    pods = argo.record("store")
    await argo.apply_example("kustomize.yaml")
    await argo.available({"b": 10})
    assert (pods.existing, await argo.decisions("store")) == ([HALVES], HALVES)
    assert "store has 0 of 5 pods available" in (await argo.condition("store", "Available"))["message"]


async def test_no_crash_loss_or_restore_deletes_an_application(argo):
    await argo.serve("ab", "kustomize.yaml")
    await argo.available(HALVES)
    await argo.join("c")  # scheduling afresh would now use it
    before, pods = await argo.applications(), argo.record()

    await argo.client.delete(kinds.OBJECT, object_key())
    await argo.until(lambda: argo.client.find(kinds.OBJECT, object_key()))
    await argo.has_polled()
    assert (await argo.applications(), await argo.decisions()) == (before, HALVES)

    # All of ours is lost while Argo CD runs on, and comes back without statuses before our processes do.
    argo.kill()
    lost = (kinds.PLACEMENT, kinds.OBJECT, kinds.STATUS, kinds.CLUSTER, kinds.POLICY)
    backup = [as_backed_up(kind, each) for kind in lost for each in await argo.client.items(Scope(kind))]
    await argo.wipe(*lost)
    await argo.has_polled()
    assert "no clusterDecisionResources found" in str(
        (await argo.client.get(kinds.APPLICATION_SET, "argocd/web"))["status"]
    )
    await argo.apply(*backup)
    await argo.has_polled()
    assert (await argo.applications(), await argo.decisions()) == (before, {})
    argo.revive()
    await argo.available(HALVES)
    await argo.has_polled()
    assert (await argo.applications(), pods.fewest_ready()) == (before, 10)

    # Each process is killed in turn while it has a change to carry out.
    chance = random.Random(16)
    for replicas, victim in enumerate([argo.bridge, argo.scheduler] * 2, start=11):
        await argo.client.patch(kinds.PLACEMENT, "argocd/web", {"spec": {"replicas": replicas}})
        await asyncio.sleep(chance.uniform(0, 0.03))
        victim.kill()
        victim.start()
        await argo.until_placed(replicas)
    await argo.available(await argo.decisions())
    assert before.items() <= (await argo.applications()).items() and pods.fewest_ready() == 10


async def test_a_whole_hub_restored_without_statuses_keeps_every_pod(argo):
    await argo.serve("ab", "kustomize.yaml")
    await argo.available(HALVES)
    await argo.join("c")

    async def is_recorded():
        return keys.LAST_DECISIONS in (await argo.client.get(kinds.PLACEMENT, "argocd/web"))["metadata"]["annotations"]

    await argo.until(is_recorded)
    pods = argo.record()
    # The worst order: what generates and decides comes before what it must not lose.
    saved = (kinds.APPLICATION_SET, kinds.PLACEMENT, kinds.POLICY, kinds.APPLICATION)
    backup = [as_backed_up(kind, each) for kind in saved for each in await argo.client.items(Scope(kind))]
    with argo.down():
        await argo.wipe(*saved, kinds.OBJECT, kinds.STATUS, kinds.CLUSTER)
        await argo.unjoin()
    for manifest in backup:
        await argo.apply(manifest)
    restored = await argo.applications()
    for name in "cab":
        await argo.has_polled()
        await argo.join(name)
    await argo.available(HALVES)
    await argo.has_polled()
    assert (await argo.applications(), len(restored)) == (restored, 2)
    assert pods.ready == [HALVES]
