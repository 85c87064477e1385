"""Random fleets and scalings, against a reference that moves one replica at a time."""

import random
from collections import Counter
from dataclasses import dataclass
from fractions import Fraction

import pytest

from kubeadmiral_py.engine.reconcile.decision import DecideOptions
from tests.support.build import cluster, listed, scaled
from tests.support.strategies import SHARING, UNSTABLE, ZONE, blocks, pending, preview, under

SEEDS = range(60)


@dataclass
class Site:
    name: str
    region: str
    zone: str
    slot: int
    weight: int
    minimum: int
    maximum: int
    free: int = 0
    ready: bool = True

    def manifest(self, now):
        labels = {"region": self.region, ZONE: self.zone, "slot": str(self.slot)}
        return cluster(self.name, labels, free=self.free, ready=self.ready, probed=now)


@dataclass
class Step:
    total: int
    before: Counter
    after: Counter
    room: dict


class Case:
    def __init__(self, strategy, seed, *, minimums=True, limited=False):
        rng = self.rng = random.Random(seed)
        self.strategy, self.stable, self.static = strategy, rng.random() < 0.6, rng.random() < 0.5
        self.limit = rng.randint(1, 3) if limited else None
        self.sites = [
            Site(
                name,
                region=rng.choice("xy"),
                zone=rng.choice("12"),
                slot=rng.randrange(4),
                weight=rng.randint(1, 9),
                minimum=rng.choice([0, 0, 1, 3]) * minimums,
                maximum=rng.choice([3, 6, 99, 99]),
            )
            for name in "abcdef"[: rng.randint(1, 6)]
        ]
        self.scene, self.shuffled = self._scene(self.sites), self._scene(rng.sample(self.sites, len(self.sites)))

    def _scene(self, sites):
        # Equal scores are ranked by name, so the reference needs no scoring.
        spec = ({} if self.stable else UNSTABLE) | ({"maxClusters": self.limit} if self.limit else {})
        preferences = {
            site.name: {"minReplicas": site.minimum, "maxReplicas": site.maximum, "priority": 1}
            | ({"weight": site.weight} if self.static else {})
            for site in sites
        }
        args = {"topologyKeys": ["region", ZONE]} if self.strategy == "EvenSpread" else {}
        fleet = [site.manifest(None) for site in sites]
        return under(self.strategy, fleet, args=args, placement=listed(**preferences), **spec)

    def steps(self):
        before = Counter()
        for total in self.rng.sample(range(1, 25), 4):
            for site in self.sites:
                site.free, site.ready = self.rng.choice([0, 1, 2, 5, 9, 30]), self.rng.random() < 0.9
            for scene in (self.scene, self.shuffled):
                scene.now += 60
                scene.apply(*(site.manifest(scene.now - 1) for site in self.sites)).edit(scaled(total))
            room = {site.name: min(site.maximum, before[site.name] + site.free * site.ready) for site in self.sites}
            after = Counter(self.scene.run())
            yield Step(total, before, after, room)
            before = after


def reference(case, step):
    """Minimums are filled first and given up last."""
    counts = Counter(step.before if case.stable else {})
    while counts.total() < step.total and (open_ := [s for s in case.sites if counts[s.name] < step.room[s.name]]):
        short = [site for site in open_ if counts[site.name] < site.minimum]
        counts[pick(case, short or open_, counts, step, +1).name] += 1
    while counts.total() > step.total:
        used = [site for site in case.sites if counts[site.name]]
        spare = [site for site in used if counts[site.name] > site.minimum]
        counts[pick(case, spare or used, counts, step, -1).name] -= 1
    return +counts


def pick(case, sites, counts, step, change):
    best = min if change > 0 else max

    def price(site):
        weight = site.weight if case.static else site.free
        return not weight, Fraction(2 * counts[site.name] + change, weight or 1), site.name

    def turn(site):
        return change > 0 and case.stable and not step.before[site.name], site.slot, site.name

    def load(site):
        region = [other for other in case.sites if other.region == site.region]
        zone = [other for other in region if other.zone == site.zone]
        return [
            (sum(counts[s.name] for s in domain), min(s.name for s in domain if step.room[s.name]))
            for domain in (region, zone, [site])
        ]

    return best(sites, key={"Proportional": price, "MaxFillUp": turn, "EvenSpread": load}[case.strategy])


@pytest.mark.parametrize("strategy", SHARING)
@pytest.mark.parametrize("seed", SEEDS)
def test_the_counts_are_the_references(strategy, seed):
    case = Case(strategy, seed)
    for step in case.steps():
        assert step.after == reference(case, step)


@pytest.mark.parametrize("strategy", [*SHARING, "Ordinals"])
@pytest.mark.parametrize("seed", SEEDS)
def test_the_shared_rules_hold(strategy, seed):
    case = Case(strategy, seed, limited=seed % 2)
    for step in case.steps():
        assert step.after.total() + pending(case.scene) == step.total
        assert all(0 < count <= step.room[name] for name, count in step.after.items())
        assert len(step.after) <= (case.limit or len(case.sites))
        if case.stable and step.total >= step.before.total() and strategy != "Ordinals":
            assert step.after >= step.before
        elif case.stable and strategy != "Ordinals":
            assert step.after <= step.before
        assert case.shuffled.run() == step.after
        assert not preview(case.scene, DecideOptions(force=True)).moves
        case.scene.run()
        assert case.scene.decision.patch is None


@pytest.mark.parametrize("seed", SEEDS)
def test_domains_with_room_differ_by_at_most_one(seed):
    case = Case("EvenSpread", seed, minimums=False)
    step = next(case.steps())
    for depth in (1, 2, 3):
        loads, rooms = Counter(), Counter()
        for site in case.sites:
            domain = (site.region, site.zone, site.name)[:depth]
            loads[domain] += step.after[site.name]
            rooms[domain] += step.room[site.name]
        for domain, load in loads.items():
            fullest = max(count for other, count in loads.items() if other[:-1] == domain[:-1])
            assert load == rooms[domain] or fullest - load <= 1


@pytest.mark.parametrize("seed", SEEDS)
def test_each_ordinal_runs_once_in_its_slot_and_stays_there(seed):
    case, homes = Case("Ordinals", seed), {}
    for step in case.steps():
        expected, counts = {}, Counter()
        for ordinal in range(step.total):
            rivals = [site.name for site in case.sites if site.slot == ordinal // 3 and step.room[site.name]]
            owner = min(rivals, key=lambda name: (not step.before[name], name), default=None)
            if owner and counts[owner] < step.room[owner]:
                expected[ordinal] = owner
                counts[owner] += 1
        placed = [(n, name) for name, (start, size) in blocks(case.scene).items() for n in range(start, start + size)]
        assert sorted(placed) == sorted(expected.items())
        assert all(expected[ordinal] == name for ordinal, name in homes.items() if ordinal < step.total)
        homes = expected
