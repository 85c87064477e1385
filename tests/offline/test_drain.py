"""The verdicts of `drain` and the plans of `discard`, on a fleet in memory with a clock that the tests advance."""

import asyncio
import json
from contextlib import nullcontext

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.kinds import TypeId
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.cli import writing
from kubeadmiral_py.engine import parsing
from kubeadmiral_py.engine.store.stores import Options
from kubeadmiral_py.errors import Error
from kubeadmiral_py.inspect import drain_record
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.maintenance import cordon, discard
from kubeadmiral_py.maintenance.drain import Drain
from kubeadmiral_py.maintenance.rebalance import Choice, Rebalance
from kubeadmiral_py.manifests import stock
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.manifests.selector import Selector
from tests.support.build import NAMESPACE, TYPES, Scene, annotation, app, cluster, counts_of, listed, policy, scaled
from tests.support.clock import ManualClock
from tests.support.command import invoke
from tests.support.moves import DRAINED, JOB_TYPE, collected, delivered, job

OTHER_TYPES = [
    merge(stock.type_config(TypeId(version, kind)), {"spec": {"controllers": [[keys.SCHEDULER]]}})
    for version, kind in (("v1", "PersistentVolumeClaim"), ("v1", "Namespace"), ("apps/v1", "DaemonSet"))
]
EVEN = policy(placement=listed(**{name: {"weight": 1} for name in "abc"}))
EVERYWHERE = policy("all", "Duplicate")
ONE = policy("one", "Duplicate", maxClusters=1)
ONLY_A = policy("only-a", "Duplicate", placement=[{"cluster": "a"}])
WEB, DB, DATA, CONFIG = (f"{NAMESPACE}/{name}" for name in ("web", "db", "data", "config"))


def member(name, **options):
    served = [config["spec"]["sourceType"] for config in (*TYPES, JOB_TYPE, *OTHER_TYPES)]
    return merge(cluster(name, **options), {"status": {"apiResourceTypes": served}})


def of_kind(kind, name, **options):
    return merge(app(name, kind="ConfigMap", **options), {"spec": {"template": {"kind": kind}}})


def with_pod(workload, **spec):
    return merge(workload, {"spec": {"template": {"spec": {"template": {"spec": spec}}}}})


def database(name="db", **options):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
    return with_pod(app(name, 1, **{"policy": "one", **options}), volumes=volumes)


class Fleet:
    """Stands in for `LiveFleet` and its client. Nothing is seen, scheduled or delivered until the test says so."""

    def __init__(self, *manifests, **options):
        others = member("b", free=50), member("c", free=10)  # so that a single copy goes to a, and then to b
        given = JOB_TYPE, *OTHER_TYPES, member("a"), *others, EVEN, EVERYWHERE, ONE, ONLY_A, *manifests
        self.scene = Scene(*given, **options)
        self.client, self.clock, self.call = self, ManualClock(), asyncio.run
        self.transport, self.inventory = self, Inventory(Options(**options))
        self.world, self._seen, self._changed, self._version = self.inventory.world, {}, set(), 0
        self.runner = Runner(self.world, self.clock.time())
        self.settle()

    async def get(self, kind, key):
        return self.scene.manifests[kind.name, kinds.split_key(key)[1]]

    async def patch(self, kind, key, patch):
        self._version += 1
        patched = merge(merge(await self.get(kind, key), patch), {"metadata": {"resourceVersion": str(self._version)}})
        self.scene.apply(patched)
        return patched

    def take_changed(self):
        changed, self._changed = self._changed, set()
        return changed

    def watch(self, *manifests):
        for name, manifest in self.scene.apply(*manifests).manifests.items():
            manifest["metadata"].setdefault("resourceVersion", "0")
            if self._seen.get(name) != manifest:
                kind, key = kinds.BY_NAME.get(name[0], kinds.CONFIG_MAP), kinds.key_of(manifest)
                self.world.put(kind, key, parsing.parse(kind, manifest, from_file=True))
                self._seen[name] = manifest
                self._changed.add(key)

    def settle(self, *, broken=()):
        """The controller acts, KubeAdmiral delivers, and pods start on every cluster but the broken ones."""
        for _ in range(4):
            self.scene.run()
            for kind, name in list(self.scene.manifests):
                if kind == kinds.OBJECT.name:
                    self._deliver(name, broken)
        self.watch()

    def _deliver(self, name, broken):
        counts, template = self.counts(name), self.scene.object(name)["spec"]["template"]
        self.scene.edit(delivered(*counts), name)
        if whole := template.get("spec", {}).get("replicas"):
            wanted = {cluster: whole if count is None else count for cluster, count in counts.items()}
            self.scene.apply(collected({cluster: n * (cluster not in broken) for cluster, n in wanted.items()}, name))

    def counts(self, name="web"):
        return counts_of(self.scene.object(name))

    def consent(self, name):
        return annotation(self.scene.object(name), keys.DISCARD_COPIES)

    def begin(self, name="a", **flags):
        drain = Drain(self, name, **flags)
        drain.begin(plan := drain.plan())
        self.watch()
        return drain, plan

    def verdict(self, drain):
        """What it still waits for once every grace period is over."""
        drain.poll()
        self.clock.advance(3600)
        return {key: wait.why for key, wait in drain.poll().items()}


@pytest.mark.parametrize(("given", "seconds"), [(None, 30), (0, 0), (300, 300)])
def test_it_waits_out_the_grace_period_of_the_removed_pods(given, seconds):
    fleet = Fleet(with_pod(app(), terminationGracePeriodSeconds=given))
    drain, plan = fleet.begin()
    assert (plan.down, drain.poll()[WEB].is_due) == ({}, True)
    fleet.clock.advance(1000)  # the period begins with the removal, not with the drain
    fleet.settle()
    assert fleet.counts() == {"b": 3, "c": 3}
    if seconds:
        assert f"{seconds} s to stop" in drain.poll()[WEB].why
        fleet.clock.advance(seconds - 1)
        assert drain.poll()
        fleet.clock.advance(1)
    assert drain.poll() == {}


@pytest.mark.parametrize("largest", [128 * 1024, 80, 60])
def test_a_second_run_waits_for_what_the_first_did(monkeypatch, largest):
    monkeypatch.setattr(drain_record, "_LARGEST", largest)
    fleet = Fleet(app(discard_copies="a"))  # so it leaves before its new pods are available
    first, _ = fleet.begin()
    fleet.settle(broken="b")
    assert "a" not in fleet.counts()
    assert fleet.verdict(first) == fleet.verdict(fleet.begin()[0])
    assert fleet.verdict(first)[WEB].startswith("it waits for b (")
    fleet.settle()
    assert fleet.verdict(fleet.begin()[0]) == {}


def test_what_is_copied_everywhere_stays_and_one_other_copy_must_be_whole():
    agent = app("agent", kind="DaemonSet", policy="all")
    fleet = Fleet(app(policy="all"), agent, of_kind("ConfigMap", "settings", policy="all"))
    fleet.settle(broken="bc")
    drain, plan = fleet.begin()
    fleet.settle(broken="bc")
    assert (set(plan.down), plan.idle) == ({WEB, "shop/agent"}, ["shop/settings"])
    assert list(fleet.verdict(drain)) == [WEB]
    fleet.settle(broken="b")
    assert fleet.verdict(drain) == {}
    assert all("a" in fleet.counts(name) for name in ("web", "agent", "settings"))


@pytest.mark.parametrize("b", [member("b", taints=[DRAINED]), member("b", ready=False)])
def test_a_copy_on_a_drained_or_unready_cluster_does_not_count(b):
    fleet = Fleet(app(policy="all"))
    drain, _ = fleet.begin()
    fleet.settle(broken="c")
    assert fleet.verdict(drain) == {}
    fleet.watch(b)
    assert list(fleet.verdict(drain)) == [WEB]


def test_the_last_of_several_drains_is_refused():
    fleet = Fleet(app(policy="all"))
    fleet.begin("a"), fleet.begin("b")
    assert "nowhere else to go" in Drain(fleet, "c").plan().refusals[WEB]


@pytest.mark.parametrize(
    "workload",
    [
        database(),
        database(policy="all"),
        app("db", kind="StatefulSet"),
        job("db", policy="one"),
        app("db", application_kinds={"version": 1, "kinds": []}),
    ],
)
def test_stateful_pods_are_refused_every_time_and_may_be_left_in_place(workload):
    fleet = Fleet(workload)
    before, refused = fleet.counts("db"), Drain(fleet, "a")
    assert "it is stateful" in refused.plan().refusals[DB]
    with pytest.raises(Error, match="refused"):
        refused.begin(refused.plan())
    drain, plan = fleet.begin(ignore_stateful=True)
    fleet.settle()
    assert (list(plan.down), fleet.verdict(drain), fleet.counts("db"), fleet.consent("db")) == ([DB], {}, before, None)
    assert list(Drain(fleet, "a").plan().refusals) == [DB]


def test_a_job_is_refused_unless_it_has_ended_on_that_cluster():
    fleet = Fleet(job(policy="all"))
    fleet.watch(collected({"b": 0}, status={"conditions": [{"type": "Complete", "status": "True"}]}))
    assert "has ended only on b" in Drain(fleet, "a").plan().refusals[WEB]
    assert fleet.verdict(fleet.begin("b")[0]) == {}
    drain, plan = fleet.begin(force=True)
    assert (list(plan.down), plan.consents, fleet.verdict(drain)) == ([WEB], [], {})


def test_force_is_consent_only_for_what_is_replaced_and_its_claims():
    claims = [of_kind("PersistentVolumeClaim", name, policy="one") for name in ("data", "unused")]
    staying = app("tied", policy="only-a", stateful="true"), app("copied", policy="all", stateful="true")
    fleet = Fleet(database(discard_copies="z"), *claims, *staying, of_kind("Namespace", "shop", policy="one"))
    drain = Drain(fleet, "a", force=True)
    plan = drain.plan()
    assert (plan.consents, set(plan.discarded), set(plan.down)) == (
        [DATA, DB],
        {DATA, DB},
        {"shop/tied", "shop/copied"},
    )
    drain.begin(plan)
    assert (fleet.consent("db"), fleet.consent("data")) == ("a,z", "a")
    fleet.watch()
    fleet.settle(broken="b")
    assert (fleet.counts("db"), fleet.counts("data"), list(fleet.verdict(drain))) == ({"b": None}, {"b": None}, [DB])
    fleet.settle()
    assert fleet.verdict(drain) == {}
    assert all("a" in fleet.counts(name) and not fleet.consent(name) for name in ("unused", "tied", "copied", "shop"))


def test_a_claim_stays_for_a_workload_that_stays():
    fleet = Fleet(database(), database("tied", policy="only-a"), of_kind("PersistentVolumeClaim", "data", policy="one"))
    assert DATA not in Drain(fleet, "a", force=True).plan().consents


def test_it_is_not_safe_before_the_watch_shows_the_consent():
    fleet = Fleet(database())
    fleet.watch(member("a", taints=[DRAINED]))
    drain = Drain(fleet, "a", force=True)
    drain.begin(drain.plan())
    assert list(fleet.verdict(drain)) == [DB]


@pytest.mark.parametrize(
    "undo", [lambda fleet: cordon.uncordon(fleet, "a"), lambda fleet: fleet.begin(ignore_stateful=True)]
)
def test_only_the_drains_own_unused_consent_is_withdrawn(undo):
    fleet = Fleet(database(discard_copies="z"), database("theirs", discard_copies="a"))
    fleet.begin(force=True)
    assert Drain(fleet, "a").plan().consents == [DB]  # a second run carries on
    undo(fleet)
    assert (fleet.consent("db"), fleet.consent("theirs")) == ("z", "a")


def test_a_stateful_workload_that_arrives_after_the_plan_ends_the_drain():
    fleet = Fleet()
    drain = Drain(fleet, "a")
    plan = drain.plan()
    fleet.scene.apply(database())
    fleet.settle()
    drain.begin(plan)
    fleet.watch()
    assert drain.poll()[DB].is_hopeless


def test_without_the_guard_a_deletion_is_refused_even_with_ignore_stateful():
    fleet = Fleet(database(), guard=frozenset())
    assert "with its data" in Drain(fleet, "a", ignore_stateful=True).plan().refusals[DB]


def test_standing_consent_does_not_let_a_drain_delete_the_last_copy_unasked():
    fleet = Fleet(app(policy="only-a", discard_copies="*"))
    assert list(Drain(fleet, "a").plan().refusals) == [WEB]


def test_the_last_releases_record_is_read_and_a_later_ones_is_not():
    fleet = Fleet(app(policy="one"))

    def recorded(version):
        text = json.dumps({"version": version, "workloads": [WEB]})
        return member("c", taints=[DRAINED], annotations={drain_record.ANNOTATION: text})

    fleet.settle(broken="a")
    fleet.watch(recorded(1))
    assert list(fleet.verdict(fleet.begin("c")[0])) == [WEB]
    fleet.watch(recorded(2))
    with pytest.raises(Error, match="version 2"):
        Drain(fleet, "c")


def test_discard_finds_only_what_is_held_or_waiting_and_says_what_goes():
    claims = {"spec": {"template": {"spec": {"volumeClaimTemplates": [{"metadata": {"name": "disk"}}]}}}}
    ordered = merge(app("log", 3, kind="StatefulSet"), claims)
    others = app("copied", policy="all"), app("tied", policy="only-a"), of_kind("Namespace", "shop", policy="one")
    fleet = Fleet(app(), database(), ordered, *others)

    def plan(name="a"):
        return discard.plan(fleet.runner, discard.candidates(fleet.world, name, None), name)

    assert plan().deletes == {}
    fleet.scene.apply(member("a", taints=[DRAINED]))
    fleet.settle(broken="bc")
    deletes = plan().deletes
    assert set(deletes) >= {WEB, DB, "shop/log", "shop/shop"}
    assert plan().passed_over["shop/copied"] == "no removal from a is held or waiting"
    assert deletes[WEB] == "the Deployment; 2 replicas"
    assert deletes[DB].endswith("mounted claims that follow it: data")
    assert "its claims disk-log-*" in deletes["shop/log"]
    assert "everything in namespace shop" in deletes["shop/shop"]
    assert plan("b").deletes == {}


def test_it_waits_for_the_replacements_of_a_copy_that_was_left_behind():
    fleet = Fleet(app())
    fleet.watch(member("a", ready=False, taints=[{"key": "old", "effect": "NoExecute"}]))
    fleet.settle()
    fleet.settle(broken="bc")
    assert "a" not in fleet.counts()
    drain, _ = fleet.begin()
    assert list(fleet.verdict(drain)) == [WEB]
    fleet.settle()
    assert fleet.verdict(drain) == {}


def test_rebalance_onto_refills_a_drained_cluster_whose_share_is_small(monkeypatch):
    names = "abcdefghijkl"
    wide = policy(placement=listed(**{name: {"weight": 1} for name in names}))
    fleet = Fleet(member("a", taints=[DRAINED]), *map(member, names[1:]), wide, app(replicas=132))
    fleet.watch(member("a"))
    monkeypatch.setattr(writing.Flags, "fleet", lambda _: nullcontext(fleet))
    assert "a=11" in invoke("rebalance", "--onto", "a", "--dry-run").output
    assert "under --tolerance" in invoke("rebalance", "--onto", "a", "--tolerance", "10%", "--dry-run").output


def test_the_plan_names_a_promise_that_lapses_and_does_not_refuse():
    two = policy("two", placement=listed(a={}, b={}))
    fleet = Fleet(two, app(replicas=4, policy="two", survive={}), app("other", 4, survive={}))
    _, plan = fleet.begin()
    assert (plan.lapses, plan.refusals) == ({WEB: "a further loss may leave 0 of the 4 replicas promised"}, {})


def test_rebalance_waits_for_a_supporting_object_that_is_held_until_an_old_copy_is_deleted():
    fleet = Fleet(app(policy="one"), app("config", kind="ConfigMap", policy="one"))
    fleet.watch(member("a", free=1))
    work = Rebalance(fleet, Choice(None, Selector(), None, 0), 1)
    work.begin(plan := work.plan())
    assert list(plan.moves) == [WEB, CONFIG]
    fleet.settle()
    fleet.scene.edit(delivered("a", "b"))
    fleet.watch()
    work.poll()
    assert fleet.scene.run("config") == {"a": None, "b": None}
    fleet.watch()
    assert (list(work.poll()), work.failed) == ([CONFIG], {})
    fleet.settle()
    assert (work.poll(), work.failed, fleet.counts("config")) == ({}, {}, {"b": None})


def test_the_grace_period_begins_again_when_the_cluster_comes_back():
    fleet = Fleet(app())
    drain, _ = fleet.begin()
    for is_ready in (False, True):
        ready = member("a", ready=is_ready)["status"]
        fleet.watch(merge(fleet.scene.manifests[kinds.CLUSTER.name, "a"], {"status": ready}))
        fleet.settle()
        assert "s to stop" in drain.poll()[WEB].why
        fleet.clock.advance(29)
        assert drain.poll()
    assert fleet.verdict(drain) == {}


@pytest.mark.parametrize("is_ready", [True, False])
@pytest.mark.parametrize("status", ["NotSynced: waiting", "ClusterNotReady", "UpdateFailed"])
def test_pods_whose_count_of_0_has_not_arrived_are_awaited_or_named(is_ready, status):
    fleet = Fleet(database())
    fleet.scene.edit(scaled(0), "db")
    fleet.watch(member("a", ready=is_ready))
    fleet.settle()
    drain, plan = fleet.begin()
    fleet.settle()
    fleet.scene.edit(delivered("a", status=status), "db")
    fleet.watch()
    assert (list(fleet.verdict(drain)), list(plan.down)) == (([DB], []) if is_ready else ([], [DB]))


@pytest.mark.parametrize(("its_policy", "is_refused"), [("only-a", True), ("all", False)])
def test_a_drain_refuses_to_move_pods_away_from_their_only_config_map(its_policy, is_refused):
    web = with_pod(app(policy="one"), volumes=[{"name": "config", "configMap": {"name": "config"}}])
    plan = Drain(Fleet(web, app("config", kind="ConfigMap", policy=its_policy)), "a").plan()
    expected = {WEB: "it uses ConfigMap shop/config, which is not placed on b: widen that one's policy"}
    assert plan.refusals == (expected if is_refused else {})


def test_force_does_not_move_a_jobs_share_whose_completions_no_cluster_can_take():
    divided = merge(job(policy="two"), {"spec": {"template": {"spec": {"parallelism": 4, "completions": 11}}}})
    counted = merge(JOB_TYPE, {"spec": {"pathDefinition": {"replicasSpec": "spec.parallelism"}}})
    fleet = Fleet(counted, divided, policy("two", placement=listed(a={"weight": 1}, b={"weight": 1})))
    _, plan = fleet.begin(force=True)
    fleet.settle()
    assert (list(plan.down), plan.discarded, fleet.counts()) == ([WEB], {}, {"a": 2, "b": 2})
