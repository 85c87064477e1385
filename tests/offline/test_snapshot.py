import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeadmiral_py import snapshot as public
from kubeadmiral_py.snapshot import InputError, MisuseError, NoClusterError, PluginError, RefusedError, Snapshot
from tests.support.build import DRAIN, START, Scene, app, cluster, clusters, policy, profile
from tests.support.command import EXAMPLES
from tests.support.plugins import Stub, served, webhook
from tests.support.properties import examples, for_each, one_of, sequences

WEB = "shop/web"


def snapshot_of(*manifests, scheduled=False):
    scene = Scene(*manifests)
    if scheduled:
        scene.run()
    return Snapshot.from_manifests(scene.manifests.values(), now=START)


def free(snapshot):
    return {each.name: each.free["cpu"] // 1000 for each in snapshot.clusters()}


def test_the_public_names_are_pinned():
    assert sorted(public.__all__) == [
        *("ClusterInfo", "Error", "Fork", "InputError", "MisuseError", "NoClusterError"),
        *("PluginError", "RefusedError", "SchedulingError", "Snapshot"),
    ]
    assert sorted(name for name in vars(Snapshot) if not name.startswith("_")) == [
        *("add_cluster", "check", "close", "cluster", "clusters", "commit", "fork", "forked", "from_control_plane"),
        *("from_files", "from_manifests", "placement", "remove_cluster", "revert", "schedule", "schedule_anywhere"),
        *("unschedule", "workloads"),
    ]


def test_loaded_placements_are_not_charged_again_and_unscheduling_frees_them():
    snapshot = snapshot_of(*clusters("ab", cpu=10, free=4), policy(), app(), scheduled=True)
    assert (snapshot.placement(WEB), free(snapshot)) == ({"a": 3, "b": 3}, {"a": 4, "b": 4})
    snapshot.schedule(WEB, "a", 4)
    snapshot.unschedule(WEB, "b", 1)
    assert (snapshot.placement(WEB), free(snapshot)) == ({"a": 7, "b": 2}, {"a": 0, "b": 5})
    snapshot.unschedule(WEB, "b")
    assert (snapshot.placement(WEB), free(snapshot), snapshot.workloads("b")) == ({"a": 7}, {"a": 0, "b": 7}, [])


def test_a_duplicated_workload_is_scheduled_whole_and_once():
    snapshot = snapshot_of(cluster("a", cpu=20), cluster("b", cpu=5), policy(mode="Duplicate"), app())
    assert snapshot.schedule_anywhere(WEB) == "a"
    assert (snapshot.placement(WEB), free(snapshot)) == ({"a": None}, {"a": 14, "b": 5})
    with pytest.raises(NoClusterError) as raised:
        snapshot.schedule_anywhere(WEB)
    reasons = {name: refusal.reasons for name, refusal in raised.value.refusals.items()}
    assert reasons == {"a": ("it has a copy already",), "b": ("Insufficient cpu",)}


def test_a_refusal_names_the_plugin_and_its_reasons():
    snapshot = snapshot_of(cluster("a", taints=[DRAIN]), cluster("b", cpu=2), policy(), app())
    with pytest.raises(RefusedError) as tainted:
        snapshot.check(WEB, "a")
    assert (tainted.value.plugin, tainted.value.cluster) == ("TaintToleration", "a")
    with pytest.raises(RefusedError) as small:
        snapshot.schedule(WEB, "b", 3)
    assert (small.value.plugin, small.value.reasons) == ("Room", ("Insufficient cpu",))
    assert snapshot.placement(WEB) == {}


def test_scanning_goes_on_from_the_last_hit_and_asks_the_caller():
    snapshot = snapshot_of(*clusters("abc", cpu=2), policy(), app())
    assert [snapshot.schedule_anywhere(WEB) for _ in range(4)] == ["a", "b", "c", "a"]
    assert snapshot.schedule_anywhere(WEB, accept=lambda each: each.name == "c") == "c"
    with pytest.raises(NoClusterError) as raised:
        snapshot.schedule_anywhere(WEB, accept=lambda _: False)
    assert {n: refusal.plugin for n, refusal in raised.value.refusals.items()} == {
        "a": "Room",
        "b": "accept",
        "c": "Room",
    }


def test_a_removed_cluster_takes_its_placements_and_comes_back_empty():
    fill = profile(config={"MaxFillUp": {}}), policy(schedulingProfile="x")
    snapshot = snapshot_of(*clusters("ab", cpu=4), *fill, app(), scheduled=True)
    assert free(snapshot) == {"a": 0, "b": 2}
    snapshot.remove_cluster("a")
    assert (snapshot.placement(WEB), free(snapshot)) == ({"b": 2}, {"b": 2})
    snapshot.add_cluster(cluster("a", cpu=4))
    assert (snapshot.placement(WEB), free(snapshot)) == ({"b": 2}, {"a": 4, "b": 2})


def test_a_block_reverts_unless_it_commits_and_an_outer_fork_still_undoes_it():
    snapshot = snapshot_of(cluster("a"), policy(), app())
    with snapshot.forked():
        with snapshot.forked() as inner:
            snapshot.schedule(WEB, "a")
            inner.commit()
        with snapshot.forked():
            snapshot.schedule(WEB, "a")
            snapshot.commit()
        with pytest.raises(KeyError), snapshot.forked() as broken:
            snapshot.schedule(WEB, "a")
            broken.commit()
            snapshot.fork()
            raise KeyError
        assert snapshot.placement(WEB) == {"a": 2}
    assert snapshot.placement(WEB) == {}


@pytest.mark.parametrize(
    "call",
    [
        lambda s: s.revert(),
        lambda s: s.commit(),
        lambda s: s.cluster("z"),
        lambda s: s.remove_cluster("z"),
        lambda s: s.add_cluster(cluster("a")),
        lambda s: s.placement("shop/nothing"),
        lambda s: s.schedule(WEB, "z"),
        lambda s: s.schedule(WEB, "a", 0),
        lambda s: s.schedule(WEB, "a", 1.5),
        lambda s: s.schedule("shop/loose", "a"),
        lambda s: s.unschedule(WEB, "a", 7),
        lambda s: s.unschedule("shop/loose", "a"),
    ],
)
def test_misuse_is_told_apart(call):
    with pytest.raises(MisuseError):
        call(snapshot_of(cluster("a"), policy(), app(), app("loose", policy=None), scheduled=True))


@pytest.mark.parametrize("manifest", [policy(), cluster("b", cpu="much"), {"kind": object()}])
def test_a_bad_cluster_is_an_input_error(manifest):
    with pytest.raises(InputError):
        snapshot_of().add_cluster(manifest)


def test_remote_plugins_are_asked_and_a_broken_one_is_no_refusal():
    for reply, error in (({"selected": False}, RefusedError), ({"error": "down"}, PluginError)):
        with served(Stub(filter=reply)) as url:
            hooked = webhook(url), profile(filter=["hook"]), policy(schedulingProfile="x")
            with snapshot_of(cluster("a"), *hooked, app()) as snapshot, pytest.raises(error) as raised:
                snapshot.schedule(WEB, "a")
        assert raised.value.plugin == "hook"


def test_files_are_read_as_the_commands_read_them():
    snapshot = Snapshot.from_files(EXAMPLES)
    assert snapshot.schedule_anywhere(WEB, 2) == "eu-1"
    assert snapshot.workloads("eu-1") == ["shop/web-deployments.apps"]


def state(snapshot):
    """All that can be observed, down to where the scan would go on."""
    listed = snapshot.clusters()
    with snapshot.forked():
        try:
            hit = snapshot.schedule_anywhere("shop/w0")
        except NoClusterError as error:
            hit = str(error)
    residents = [snapshot.workloads(each.name) for each in listed]
    return listed, residents, {name: snapshot.placement(name) for name in snapshot.workloads()}, hit


NAMES, WORKLOADS, REPLICAS = one_of(*"abcde"), one_of(*(f"shop/w{n}" for n in range(6))), one_of(None, None, 1, 3)
SHAPES = st.tuples(one_of("x", "y"), st.integers(2, 12))
OPERATIONS = st.one_of(
    st.tuples(one_of("fork", "fork", "revert", "commit")),
    st.tuples(st.just("schedule"), WORKLOADS, NAMES, REPLICAS),
    st.tuples(st.just("schedule_anywhere"), WORKLOADS, REPLICAS),
    st.tuples(st.just("unschedule"), WORKLOADS, NAMES, REPLICAS),
    st.tuples(st.just("add_cluster"), NAMES, SHAPES),
    st.tuples(st.just("remove_cluster"), NAMES),
)


def member(name, shape):
    zone, cpu = shape
    return cluster(name, {"zone": zone}, cpu=cpu)


@examples(30)
@given(for_each("abcd", SHAPES), for_each(range(6), st.integers(1, 4)), sequences(OPERATIONS, 80))
def test_any_operations_and_then_a_revert_restore_the_state(fleet, sizes, operations):
    peers = profile("peers", {"ServiceAffinity": {"labels": ["zone"]}}, filter=["ServiceAffinity"])
    policies = [
        policy("p0", schedulingProfile="peers"),
        policy("p1", "Duplicate", maxClusters=2),
        policy("p2", schedulingProfile="x"),
    ]
    group = {"app.kubernetes.io/part-of": "shop"}
    apps = [app(f"w{n}", sizes[n], policy=f"p{n % 3}", labels=group) for n in range(6)]
    members = [member(name, shape) for name, shape in fleet.items()]
    snapshot = snapshot_of(*members, peers, profile(config={"Proportional": {}}), *policies, *apps, scheduled=True)
    snapshot.fork()
    saved = [state(snapshot)]
    for operation, *drawn in operations:
        if operation in ("revert", "commit") and len(saved) == 1:
            continue  # the outermost fork is kept for the end
        before, arguments = state(snapshot), [member(*drawn)] if operation == "add_cluster" else drawn
        try:
            getattr(snapshot, operation)(*arguments)
        except (MisuseError, RefusedError, NoClusterError):
            assert state(snapshot) == before
        if operation == "fork":
            saved.append(before)
        elif operation in ("revert", "commit"):
            at_fork = saved.pop()
            assert state(snapshot) == (at_fork if operation == "revert" else before)
    while saved:
        snapshot.revert()
        assert state(snapshot) == saved.pop()
