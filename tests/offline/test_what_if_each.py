from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.offline.files import Document
from kubeadmiral_py.offline.runner import Runner
from kubeadmiral_py.offline.whatif.simulation import Outage, Simulation
from tests.support.build import START, Scene, app, cluster, listed, policy, profile
from tests.support.command import ask
from tests.support.properties import examples, mostly, one_of

ZONES = [cluster(name, {"z": name}) for name in "ab"]
FAILOVER = profile(config={"Failover": {}}), policy(schedulingProfile="x")


def outages(*manifests, flags=()):
    answer, code, _ = ask(Scene(*manifests), "what-if", "--each", "z", *flags)
    return [(loss["survives"], *loss["outage"].values()) for loss in answer["losses"]], code


def test_there_is_room_but_an_outage_strands_replicas():
    assert outages(*ZONES, policy(), app()) == ([(True, False, 3)] * 2, 0)
    assert outages(*ZONES, policy(), app(), flags=["--outage"])[1] == 1
    table = " ".join(ask(Scene(*ZONES, policy(), app()), "what-if", "--each", "z")[2].split())
    assert "SURVIVES OUTAGE STRANDED z=a yes 1 0 0 - NO 3" in table


def test_failover_survives_an_outage_if_there_is_room():
    assert outages(*ZONES, *FAILOVER, app(), flags=["--outage"]) == ([(True, True, 0)] * 2, 0)
    tight = ZONES[0], cluster("b", {"z": "b"}, free=1)
    assert outages(*tight, *FAILOVER, app())[0] == [(False, False, 0), (True, True, 0)]


def test_failover_is_suspended_when_most_of_the_fleet_goes_dark():
    assert outages(*ZONES, cluster("c", {"z": "a"}), *FAILOVER, app())[0] == [(True, False, 5), (True, True, 0)]


@pytest.mark.parametrize(("most", "expected"), [(2, [(True, True, 0)] * 2), (1, [(True, False, 6), (True, True, 0)])])
def test_a_duplicated_workload_needs_one_copy_left(most, expected):
    assert outages(*ZONES, policy(mode="Duplicate", maxClusters=most), app())[0] == expected


def test_a_dry_run_is_not_stranded():
    assert outages(*ZONES, policy(), app(dry_run="true"))[0] == [(True, True, 0)] * 2


NAMES = "abcdef"
PROFILES = {
    "failover": {"Failover": {}},
    "graceful": {"GracefulMove": {}, "Failover": {}},
    "keep": {"KeepPlacement": {}},
    "proportional": {"Proportional": {}},
    "gang": {"Gang": {}},
}
FLEETS = st.tuples(
    *(
        st.builds(
            cluster,
            st.just(name),
            st.fixed_dictionaries({"z": one_of(name, name, "shared"), "tier": one_of("gold", "silver")}),
            cpu=st.just(60),
            free=one_of(60, 40, 20, 5),
            ready=mostly(True, False),
            taints=one_of(
                (), (), (), [{"key": "k", "effect": "PreferNoSchedule"}], [{"key": "k", "effect": "NoSchedule"}]
            ),
        )
        for name in NAMES
    )
)
RULES = one_of(
    {"rescheduleWhen": {"policyContentChanged": True}},
    {"rescheduleWhen": {"clusterJoined": True}, "replicaRescheduling": {"avoidDisruption": False}},
    {"rescheduleWhen": {"policyContentChanged": False}},
    {"disableRescheduling": True},
    {},
)
SPECS = st.fixed_dictionaries(
    {"mode": one_of("Divide", "Duplicate"), "reschedulePolicy": RULES, "maxClusters": one_of(1, 2, 2, 3, None)},
    optional={
        "schedulingProfile": one_of(*PROFILES),
        "replicasStrategy": one_of("Binpack"),
        "clusterSelector": one_of({"tier": "gold"}),
        "placement": one_of(listed(a={"weight": 1}, c={"weight": 2}, e={"weight": 1, "maxReplicas": 2})),
    },
)
APPS = st.lists(
    st.fixed_dictionaries(
        {"replicas": one_of(1, 1, 2, 7, 0), "policy": one_of("p", "p", "q")},
        optional={"more": one_of({}, {}, {"sticky_cluster": "true"}, {"max_clusters": "1"}, {"kind": "ConfigMap"})},
    ),
    min_size=8,
    max_size=8,
)
LIMIT = kinds.PLACEMENT_LIMIT.manifest("l", "shop", spec={"quota": {"requests.cpu": "20"}})


def simulation(scene, edits=(), progress=lambda keys, _: keys):
    inventory = scene.inventory()
    made = Simulation(inventory, Runner(inventory.world, START), progress)
    made.apply(Document("edits", manifest) for manifest in edits)
    return made


def answer(effects):
    moves = [move._replace(is_graceful=False) for move in effects.moves]
    return replace(effects, moves=moves, edits=(), workloads={})


@examples(60)
@given(FLEETS, st.none() | FLEETS, SPECS, SPECS, APPS, st.none() | SPECS, mostly((), ("f",)), mostly((), (LIMIT,)))
def test_each_gives_the_answers_of_one_loss_at_a_time(fleet, later, p, q, apps, edited, drained, limits):
    workloads = [
        app(f"w{n}", each["replicas"], policy=each["policy"], **each.get("more", {})) for n, each in enumerate(apps)
    ]
    profiles = [profile(name, config) for name, config in PROFILES.items()]
    scene = Scene(*fleet[1:], *profiles, policy("p", **p), policy("q", **q), *workloads, *limits)
    scene.run()
    # The fleet has drifted since they were placed, so a trigger alone may move them. One cluster has joined.
    scene.apply(*(later or fleet))
    edits = [policy("p", **edited), merge(workloads[0], app("w0", 3, cpu="2"))] if edited else []
    outage, alone = Outage(drained=drained), simulation(scene, edits)
    for loss in simulation(scene, edits).each("z", outage):
        assert answer(loss.effects) == answer(alone.run(replace(outage, lost=(("z", loss.value),))))
        dark = alone.run(replace(outage, unready=(f"z={loss.value}",)))
        assert loss.survives_outage or not dark.is_survived or dark.unplaced
        assert not (loss.survives_outage and (dark.overcommitted or dark.failed))
        on_dark = [n for each in dark.unplaced for name, n in each.stranded.items() if name not in drained]
        if p["mode"] == q["mode"] == "Divide" and not edited and all("more" not in each for each in apps):
            assert loss.stranded == sum(on_dark)
        assert loss.stranded <= sum(on_dark)


@pytest.mark.parametrize("config", [{}, {"Failover": {}, "GracefulMove": {}}])
def test_only_the_first_loss_decides_every_object(config):
    fleet = [cluster(name, {"z": name}) for name in NAMES]
    policies = [policy(name, placement=listed(**{name: {}}), schedulingProfile="x") for name in NAMES]
    workloads = [app(f"{name}{n}", policy=name) for name in NAMES for n in range(5)]
    decided = []

    def progress(keys, _):
        decided.append(len(keys))
        return keys

    list(
        simulation(Scene(*fleet, profile(config=config), *policies, *workloads), progress=progress).each("z", Outage())
    )
    assert decided[:3] == [30, 30, 30]  # settling, and the first loss and outage
    assert max(decided[3:]) <= 10
