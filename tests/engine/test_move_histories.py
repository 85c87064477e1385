"""Moves against members whose reports are late, stale, missing and out of order."""

from hypothesis import example, given
from hypothesis import strategies as st

from kubeadmiral_py.api import keys, kinds
from tests.support.build import DRAIN, counts_of, scaled
from tests.support.moves import DRAINED, collected, move_of, serving
from tests.support.properties import examples, one_of, sequences
from tests.support.strategies import STRATEGIES, member

NAMES = "abcd"
EVENTS = st.one_of(
    st.tuples(one_of("start", "start", "drain", "taint", "lift", "forget"), one_of(*NAMES)),
    st.tuples(one_of("report", "report", "scale"), st.integers(0, 11)),
    st.tuples(one_of("deliver", "deliver", "rebalance", "lose", "undo"), st.none()),
)


class Members:
    """The pods that really run, and every report that has ever been true of them."""

    def __init__(self, scene):
        self.scene, self.generation = scene.edit({"metadata": {"generation": 2}}), 2
        self.told = counts_of(scene.object())
        self.ready, self.generations, self.reports = dict(self.told), dict.fromkeys(NAMES, 1), []
        self.deliver()

    def run(self):
        before = counts_of(self.scene.object())
        if (after := self.scene.run()) != before:
            self.generation += 1
            self.scene.edit({"metadata": {"generation": self.generation}})
        return after

    def deliver(self, _=None):
        written = counts_of(self.scene.object())
        for name in NAMES:
            self.generations[name] += 1 if written.get(name) != self.told.get(name) else 0
        self.told, self.ready = written, {name: min(self.ready.get(name, 0), count) for name, count in written.items()}
        entries = [
            {"cluster": name, "status": "OK", "lastObservedGeneration": self.generations[name]} for name in written
        ]
        self.scene.edit({"status": {"syncedGeneration": self.generation, "clusters": entries}})
        self.collect()

    def start(self, name):
        if name in self.told:
            self.ready[name] = min(self.told[name], self.ready[name] + 2)
            self.collect()

    def collect(self):
        def entry(name):
            generation = self.generations[name]
            fields = {"metadata": {"generation": generation}, "spec": {"replicas": self.told[name]}}
            return collected({name: self.ready[name]}, **fields, status={"observedGeneration": generation})["clusters"][
                0
            ]

        self.reports.append(collected({}) | {"clusters": [entry(name) for name in self.told]})

    def report(self, age):
        self.scene.apply(self.reports[max(0, len(self.reports) - 1 - age // 3)])

    def forget(self, name):
        latest = self.reports[-1]
        self.scene.apply(latest | {"clusters": [entry for entry in latest["clusters"] if entry["cluster"] != name]})

    def lose(self, _):
        self.scene.manifests.pop((kinds.STATUS.name, "web"), None)

    def drain(self, name):
        self.scene.apply(member(name, taints=[DRAINED] if name != "d" else []))

    def taint(self, name):
        self.scene.apply(member(name, taints=[DRAIN] if name != "d" else []))

    def lift(self, name):
        self.scene.apply(member(name))

    def undo(self, _):
        for name in NAMES:
            self.lift(name)
        self.rebalance(None)

    def scale(self, replicas):
        self.scene.edit(scaled(replicas + 1))

    def rebalance(self, _):
        self.scene.edit({"metadata": {"annotations": {keys.REBALANCE: "now"}}})

    @property
    def wanted(self):
        return self.scene.object()["spec"]["template"]["spec"]["replicas"]

    def is_understated(self, name):
        report = self.scene.manifests.get((kinds.STATUS.name, "web"), {"clusters": []})
        said = [each["collectedFields"]["status"] for each in report["clusters"] if each["cluster"] == name]
        return bool(said) and (said[0].get("availableReplicas") or 0) < self.ready.get(name, 0)

    def surely_ready(self, written):
        return sum(min(self.ready.get(name, 0), count) for name, count in written.items())


SENT_BACK = [("scale", 6), ("drain", "a"), ("deliver", None), ("deliver", None), ("undo", None), ("start", "a")]


@examples(60)
@example("Proportional", (3, 1), 2, SENT_BACK)
@given(
    one_of(None, "Proportional", "MaxFillUp"),
    one_of((1, 0), (3, 1), (0, 2), (100, 0)),
    one_of(1, 2, 4),
    sequences(EVENTS, 30),
)
def test_availability_holds_and_every_move_ends(strategy, budget, limit, events):
    surge, unavailable = budget
    config = {"KeepPlacement": {}, "GracefulMove": {"maxSurge": surge, "maxUnavailable": unavailable}}
    scene = serving(NAMES, 8, config=config | ({strategy: STRATEGIES[strategy]} if strategy else {}), maxClusters=limit)
    members, written, has_lowered = Members(scene), counts_of(scene.object()), False
    for action, argument in events:
        getattr(members, action)(argument)
        earlier, was_moving = written, move_of(scene)
        written = members.run()
        lowered = [name for name, count in earlier.items() if written.get(name, 0) < count]
        is_scale_down = action == "scale" and not was_moving
        is_called_off = was_moving and written == was_moving["origin"] and not has_lowered
        origin = (move_of(scene) or {}).get("origin", {})
        has_lowered = bool(origin) and (has_lowered or any(written.get(name, 0) < origin[name] for name in origin))
        # Replicas that are reported unavailable are not waited for, even if they have started since.
        if not (is_scale_down or is_called_off or any(map(members.is_understated, lowered))):
            assert members.surely_ready(written) >= min(members.surely_ready(earlier), members.wanted - unavailable)
        assert sum(written.values()) <= max(members.wanted + surge, sum(earlier.values()))
    for _ in range(30):
        members.deliver()
        for name in NAMES * 6:
            members.start(name)
        members.report(0)
        if (earlier := written) == (written := members.run()) and not move_of(scene):
            break
    assert (move_of(scene), sum(written.values()), earlier) == (None, members.wanted, written)
