"""A claim that KubeAdmiral's follower controller places, and would delete once nothing mounts it."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine import WATCHED_KINDS, FederatedObject, WaitChecker
from kubeadmiral_py.inspect.runner import Runner
from tests.support.build import NAMESPACE, annotation, app, profile
from tests.support.guarded import Application, of_kind

CLAIM = of_kind("v1 PersistentVolumeClaim")
UNLABELLED = merge(CLAIM, {"metadata": {"labels": {keys.POLICY_LABEL: None}}})


def entries(scene):
    listed = scene.object()["spec"].get("placements", ())
    return {each["controller"]: "".join(item["cluster"] for item in each["placement"]) for each in listed}


def delivered_to(scene):
    scene.run()
    return "".join(sorted(set("".join(entries(scene).values()))))


def follow(scene, **leaders):
    """What the follower controller writes, given the clusters of each Deployment that mounts the claim."""
    placed = entries(scene) | {keys.FOLLOWER_CONTROLLER: sorted(set("".join(leaders.values())))}
    placements = [{"controller": by, "placement": [{"cluster": n} for n in on]} for by, on in placed.items() if on]
    follows = [{"group": "apps", "kind": "Deployment", "name": name} for name in leaders]
    return delivered_to(scene.edit({"spec": {"placements": placements or None, "follows": follows or None}}))


def test_it_stays_when_nothing_mounts_it_until_it_is_discarded():
    scene = Application(UNLABELLED)
    assert follow(scene, db="ab") == "ab"
    assert (scene.decision.patch is not None, scene.decision.moves) == (True, False)
    assert follow(scene) == delivered_to(scene) == "ab"
    assert scene.decision.patch is None
    assert delivered_to(scene.discard("a")) == "b"
    assert annotation(scene.object(), keys.DISCARD_COPIES) is None
    assert delivered_to(scene.discard("b")) == ""
    assert annotation(scene.object(), keys.KEPT_CLAIM) is None


def test_it_leaves_with_a_workload_that_still_mounts_it():
    scene = Application(UNLABELLED)
    assert [follow(scene, db=on) for on in ("a", "b", "")] == ["a", "b", ""]


def test_it_stays_where_only_one_of_two_workloads_has_let_go_of_it():
    scene = Application(UNLABELLED, on="abc")
    assert follow(scene, db="a", wiki="b") == follow(scene, wiki="b") == "ab"
    assert follow(scene, wiki="c") == "ac"
    assert [follow(scene, wiki=on) for on in ("a", "c")] == ["a", "c"]  # mounted there again, it leaves as usual


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.lists(st.dictionaries(st.sampled_from(["db", "wiki"]), st.sampled_from(["a", "b", "ab", "c"])), max_size=5))
def test_it_leaves_a_cluster_only_with_a_workload_that_still_mounts_it(history):
    scene, before, had = Application(UNLABELLED, on="abc"), {}, set()
    for leaders in history:
        has = set(follow(scene, **leaders))
        left = {name for leader in before.keys() & leaders.keys() for name in before[leader]}
        assert has >= set("".join(leaders.values())) and had - has <= left
        before, had = leaders, has


def test_a_lost_record_lets_nothing_go():
    scene = Application(UNLABELLED)
    follow(scene, db="a")
    assert follow(scene.annotate(keys.KEPT_CLAIM, "{"), db="b") == "ab"


def test_a_claim_with_its_own_policy_gets_both_entries_in_one_write():
    scene = Application(CLAIM, placement=[{"cluster": "a"}], on="abc")
    scene.policies(placement=[{"cluster": "a"}, {"cluster": "c"}])
    assert follow(scene, db="b") == follow(scene) == "abc"
    assert entries(scene) == {keys.SCHEDULER: "ac", keys.CLAIM_KEEPER: "b"}


@pytest.mark.parametrize("has_guard", [True, False])
def test_other_followers_and_a_scheduler_without_the_guard_keep_nothing(has_guard):
    scene = Application(merge(UNLABELLED, {"spec": {"template": {"kind": "ConfigMap"}}}) if has_guard else UNLABELLED)
    follow(scene, db="a")
    assert follow(scene if has_guard else scene.without_guard()) == ""


@pytest.mark.parametrize(("state", "stays"), [("mounted", False), ("let go", True), ("unfollowed", True)])
def test_its_namespace_takes_it_along_only_if_its_workloads_consent_covers_it(state, stays):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "web"}}] * (state == "mounted")
    db = merge(app("db"), {"spec": {"template": {"spec": {"template": {"spec": {"volumes": volumes}}}}}})
    scene = Application(UNLABELLED, db, of_kind("v1 Namespace", NAMESPACE))
    follow(scene, db="ab")
    if state == "unfollowed":
        follow(scene)
    scene.discard("a", "db").discard("a", NAMESPACE).policies(placement=[{"cluster": "b"}])
    assert scene.placements()[NAMESPACE] == ("ab" if stays else "b")
    if state == "unfollowed":
        assert scene.discard("a").placements()[NAMESPACE] == "b"


def mounting(uid="first", name="db"):
    volumes = [{"name": "data", "persistentVolumeClaim": {"claimName": "web"}}]
    pods = {"spec": {"template": {"spec": {"template": {"spec": {"volumes": volumes}}}}}}
    return merge(app(name), pods | {"metadata": {"uid": uid}})


def database_on_c(**spec):
    """The workload runs on c, which the policy then no longer prefers."""
    scene = Application(UNLABELLED, mounting(), on="abc", placement=[{"cluster": "c"}])
    assert follow(scene, db="c") == "c"
    return scene.delete(kinds.OBJECT, "db").policies(**spec)


@pytest.mark.parametrize("sees_the_gap", [True, False])
@pytest.mark.parametrize("spec", [{"maxClusters": 1}, {"mode": "Divide", "maxClusters": 2}])
def test_a_workload_that_is_created_again_goes_back_to_its_data(spec, sees_the_gap):
    scene = database_on_c(**spec)
    if sees_the_gap:
        follow(scene)
    assert scene.apply(mounting("second")).run("db").keys() == {"c"}
    assert "shop/web" in scene.decisions["db"].wakes
    assert follow(scene, db="c") == "c"
    assert "unmounted" not in annotation(scene.object(), keys.KEPT_CLAIM)


@pytest.mark.parametrize("sees_the_gap", [True, False])
def test_if_it_may_not_go_back_it_waits_for_consent_and_the_claim_stays(sees_the_gap):
    scene = database_on_c(placement=[{"cluster": "a"}])
    if sees_the_gap:
        follow(scene)
    assert scene.apply(mounting("second")).placements()["db"] == ""
    assert "discard shop/web --from c" in scene.decisions["db"].message
    assert follow(scene, db="") == "c"
    assert scene.discard("c").placements()["db"] == "a"
    assert follow(scene, db="a") == "a"


def without_its_volume():
    return merge(mounting(), {"spec": {"template": {"spec": {"template": {"spec": {"volumes": None}}}}}})


def moved_without_its_volume():
    scene = Application(UNLABELLED, mounting(), on="abc", placement=[{"cluster": "c"}])
    follow(scene, db="c")
    set_template(scene, without_its_volume())
    follow(scene)
    scene.discard("c", "db").policies(placement=[{"cluster": "a"}])
    assert scene.placements()["db"] == "a"
    return scene


def set_template(scene, manifest):
    """Edit the workload, and say whether the scheduler lets that be delivered."""
    volumes = manifest["spec"]["template"]["spec"]["template"]["spec"].get("volumes")
    pods = {"spec": {"template": {"spec": {"template": {"spec": {"volumes": volumes}}}}}}
    turn = {"metadata": {"annotations": {keys.PENDING_CONTROLLERS: f'[["{keys.SCHEDULER}"]]'}}}
    scene.edit(pods | turn, "db").run()
    return scene.decisions["db"].error is None


@pytest.mark.parametrize("attempts", [1, 2])
def test_a_volume_that_is_put_back_is_not_delivered_away_from_its_data(attempts):
    scene = moved_without_its_volume()
    for _ in range(attempts):
        assert set_template(scene, without_its_volume())
        follow(scene)
        assert not set_template(scene, mounting())
        assert follow(scene, db="a") == "ac"
        assert not set_template(scene, mounting())
    assert "discard shop/web --from c" in scene.decisions["db"].message
    assert set_template(scene.discard("c"), mounting())
    assert "empty" not in annotation(scene.object(), keys.KEPT_CLAIM)


def test_a_volume_is_put_back_once_the_workload_has_returned():
    scene = moved_without_its_volume()
    scene.discard("a", "db").policies(placement=[{"cluster": "c"}]).run()
    assert set_template(scene, mounting())


def test_it_stays_where_a_workload_left_between_two_looks_of_the_follower_controller():
    scene = Application(UNLABELLED, mounting())
    follow(scene, db="ab")
    before = scene.inventory().world.object("shop/db")
    set_template(scene, without_its_volume())
    world = scene.inventory().world
    assert "shop/web" in WATCHED_KINDS[kinds.OBJECT].affects(world, "shop/db", before, world.object("shop/db")).keys
    scene.discard("b", "db").policies(placement=[{"cluster": "a"}]).run()
    assert set_template(scene, mounting())
    assert follow(scene, db="a") == "ab"


def test_edits_reach_a_workload_whose_claim_another_has_left_elsewhere():
    scene = Application(UNLABELLED, mounting(), on="abc", placement=[{"cluster": "a"}])
    assert follow(scene, db="a", wiki="c") == follow(scene, db="a") == "ac"
    assert set_template(scene, mounting())


def test_a_second_workload_of_a_claim_that_is_in_use_goes_by_its_policy():
    scene = Application(UNLABELLED, mounting(), on="abc", placement=[{"cluster": "c"}])
    follow(scene, db="c")
    scene.policies(placement=[{"cluster": "a"}]).apply(mounting("other", "wiki"))
    assert scene.placements()["wiki"] == "a"


def test_it_prefers_the_claims_cluster_if_its_policy_allows_that():
    scene = Application(UNLABELLED, mounting(), on="abc", placement=[{"cluster": "c"}])
    follow(scene, db="c")
    assert scene.policies(maxClusters=1).apply(mounting("other", "orders")).placements()["orders"] == "c"


def test_it_goes_everywhere_if_its_data_is_among_that():
    assert database_on_c().apply(mounting("second")).placements()["db"] == "abc"


def test_consent_lasts_until_the_write_that_removes_it():
    scene = database_on_c(placement=[{"cluster": "a"}]).discard("c")
    assert scene.apply(mounting("second")).placements()["db"] == "a"
    assert (delivered_to(scene), annotation(scene.object(), keys.DISCARD_COPIES)) == ("c", "c")
    assert (follow(scene, db="a"), annotation(scene.object(), keys.DISCARD_COPIES)) == ("a", None)


def test_consent_can_be_taken_back_until_then():
    scene = database_on_c(placement=[{"cluster": "a"}]).discard("c")
    scene.apply(mounting("second")).run()
    assert follow(scene.annotate(keys.DISCARD_COPIES, None), db="a") == "ac"


def test_a_copy_that_only_the_claims_own_policy_made_does_not_pass_for_its_data():
    scene = moved_without_its_volume().edit({"metadata": {"labels": {keys.POLICY_LABEL: "p"}}})
    assert delivered_to(scene) == "ac"
    assert not set_template(scene, mounting())
    assert follow(scene, db="a") == "ac"
    assert not set_template(scene, mounting())


def test_it_does_for_a_workload_without_followers():
    scene = moved_without_its_volume().edit({"metadata": {"labels": {keys.POLICY_LABEL: "p"}}})
    scene.policies(placement=[{"cluster": "a"}], disableFollowerScheduling=True).run()
    assert set_template(scene, mounting())


def test_a_successor_waits_for_the_data_before_the_follower_controller_has_seen_the_deletion():
    scene = database_on_c(placement=[{"cluster": "a"}]).apply(mounting("other", "orders"))
    assert scene.run("orders") == {}
    assert "discard shop/web --from c" in scene.decisions["orders"].message


def test_a_workload_that_waits_for_room_beside_its_data_is_woken_when_the_claim_changes():
    scene = database_on_c(schedulingProfile="x").apply(profile(config={"Gang": {}})).cluster("c", free=0)
    follow(scene)
    assert scene.apply(mounting("second")).placements()["db"] == ""
    world = scene.inventory().world
    with Runner(world, scene.now) as runner:
        wait = runner.reconcile("shop/db").wait
    assert not WaitChecker(world, scene.now).is_over(wait)
    world.put(kinds.OBJECT, "shop/web", FederatedObject.of(scene.discard("c").object()))
    assert WaitChecker(world, scene.now).is_over(wait)
