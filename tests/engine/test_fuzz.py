"""Whatever our parsers are given, only our own errors come out. FUZZ_SCALE=100 runs a hundred times the examples."""

import json
import os
from contextlib import suppress
from pathlib import Path

import msgspec
from hypothesis import example, given
from hypothesis import strategies as st

from kubeadmiral_py.api import gojson, jsondepth, keys, kinds, quantity, times
from kubeadmiral_py.engine import FederatedObject, migration, parsing, pools, update, with_overrides
from kubeadmiral_py.engine.features.failover.plugin import FailoverRecord
from kubeadmiral_py.engine.formats import pending_controllers, reservations, trigger_record
from kubeadmiral_py.engine.store.stores import Options
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS
from kubeadmiral_py.engine.store.world import World
from kubeadmiral_py.errors import InputError, SchedulingError
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import yamltext
from tests.support import properties
from tests.support.build import DRAIN, START, TYPES, Scene, app, cluster, listed, policy, profile, scaled

SCALE = int(os.environ.get("FUZZ_SCALE", "1"))
INTEGERS = st.sampled_from([0, 1, -1, 7, 2**31, 2**55, 2**63 - 1, -(2**63), 2**64, 10**30])
WORDS = st.sampled_from(["", "a", "é\x00", "-1", "1e100", "-9E", "9999-12-31T23:59:59Z", "0001-01-01T00:00:00Z"])
SCALARS = st.none() | st.booleans() | INTEGERS | WORDS | st.sampled_from([0.5, 1e308])
JSON = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(WORDS, inner, max_size=3), max_leaves=4
)
TERM = {"matchExpressions": [{"key": "slot", "operator": "Lt", "values": ["5"]}]}
ANNOTATIONS = {
    keys.TOLERATIONS: [{"key": "drain", "operator": "Exists", "tolerationSeconds": 5}],
    keys.CLUSTER_SELECTOR: {"pool": "x"},
    keys.PLACEMENTS: listed(a={"weight": 1, "minReplicas": 1}, b={"weight": 2, "maxReplicas": 9, "priority": 1}),
    keys.AFFINITY: {
        "clusterAffinity": {
            "requiredDuringSchedulingIgnoredDuringExecution": {"clusterSelectorTerms": [TERM]},
            "preferredDuringSchedulingIgnoredDuringExecution": [{"weight": 3, "preference": TERM}],
        }
    },
    keys.MIGRATION: {
        "replicasMigrations": [{"cluster": "a", "limitedCapacity": 5}],
        "workloadMigrations": [{"cluster": "c", "validUntil": "2027-01-01T00:00:00Z"}],
    },
    keys.AUTO_MIGRATION_INFO: {"estimatedCapacity": {"a": 4}, "scheduledReplicas": {"a": 4}},
    keys.FAILED_OVER_FROM: {"version": 1, "clusters": ["c"], "before": {"a": 3, "c": 3}},
    keys.RESERVED_REPLICAS: {"version": 1, "holds": [["a", 2, int(START), int(START), "1"]]},
    keys.PENDING_CONTROLLERS: [[keys.SCHEDULER]],
}
UPSTREAM_RECORD = {"replicaCount": 1, "resourceRequest": {"millicpu": 1}, "clusterLabelsHashes": {"a": "1"}}
CONFIGS = [
    {},
    {"Proportional": {}, "Failover": {}},
    {"EvenSpread": {"topologyKeys": ["slot"]}},
    {"MaxFillUp": {"orderLabel": "slot"}},
    {"Ordinals": {"slotLabel": "slot", "blockSize": 3}},
]


def examples(count):
    return properties.examples(count * SCALE)


def texts(*pieces):
    return st.lists(st.sampled_from(pieces), max_size=10).map("".join)


def paths(value, path=()):
    yield path
    if isinstance(value, dict | list):
        for step in value if isinstance(value, dict) else range(len(value)):
            yield from paths(value[step], (*path, step))


def changed(value, path, change):
    if not path:
        return change(value)
    copy = value.copy()
    copy[path[0]] = changed(value[path[0]], path[1:], change)
    return copy


def mutated(draw, value):
    """One part is replaced, as often as not by a value of its own type, which gets further."""

    def change(old):
        if isinstance(old, str) and old.startswith(("{", "[")):
            return json.dumps(mutated(draw, json.loads(old)))
        return draw({int: INTEGERS, str: WORDS}.get(type(old), JSON) if draw(st.booleans()) else JSON)

    return changed(value, draw(st.sampled_from(list(paths(value))[::-1])), change)


@examples(200)
@given(texts("0", "1", "9" * 30, ".", "-", "+", "e", "E", "e-99", "m", "Ki", "Ei", "n", " ", "٣"))
def test_a_quantity_is_refused_or_survives_printing(text):
    try:
        amount = quantity.nanos(text)
    except ValueError:
        return
    assert quantity.nanos(quantity.canonical(text)) == amount


@examples(200)
@given(texts("0", "1", "9" * 19, ".", "-", "h", "m", "s", "ms", "µs", "ns", "1h", ".5s"))
def test_a_duration_is_refused_or_prints(text):
    try:
        duration = times.parse_duration(text)
    except ValueError:
        return
    assert times.format_duration(duration).startswith("-") == (duration < 0)


@examples(150)
@given(
    st.sampled_from(["0000-01-01", "0001-01-01", "1969-12-31", "2026-02-30", "9999-12-31"]),
    st.sampled_from(["T00:00:00", "T23:59:59", "T23:59:60", "T24:00:00", " 12:00"]),
    st.sampled_from(["", ".", ".5", ".9999999999"]),
    st.sampled_from(["Z", "", "+23:59", "-23:59", "+99:99"]),
)
def test_a_time_is_refused_or_survives_printing(day, time, fraction, zone):
    try:
        instant = times.parse_time(day + time + fraction + zone)
    except ValueError:
        return
    assert abs(times.parse_time(times.format_time(instant)) - instant) <= 1


@examples(200)
@given(st.data())
def test_an_annotation_is_read_or_refused(data):
    sample = data.draw(st.sampled_from([*ANNOTATIONS.values(), UPSTREAM_RECORD]))
    text = json.dumps(mutated(data.draw, sample))
    text = data.draw(st.sampled_from([text, text, text[:-1], text.upper(), f'{text[:-1]},"x":1e999}}', "[" * 2000]))
    settings = with_overrides(
        parsing.parse(kinds.POLICY, policy(), from_file=True).settings, dict.fromkeys(keys.OVERRIDES, text)
    )
    assert len(settings.overridden) + len(settings.problems) >= len(keys.OVERRIDES)
    for read in (trigger_record.read, reservations.read, lambda text: gojson.stored(text, FailoverRecord)):
        read(text)
    for read in (
        pending_controllers.read,
        lambda text: migration.read(text, None),
        lambda text: migration.read(None, text),
    ):
        with suppress(SchedulingError):
            read(text)
    with suppress(ValueError):
        migration.read(migration.derive_applied(text, has_replicas=True), None)


def depth_of(value):
    if not isinstance(value, dict | list):
        return 0
    return 1 + max(map(depth_of, value.values() if isinstance(value, dict) else value), default=0)


TRICKY = texts("[", "]", "{", "}", '"', "\\", "a")


@examples(100)
@given(
    st.recursive(TRICKY, lambda x: st.lists(x, max_size=3) | st.dictionaries(TRICKY, x, max_size=2), max_leaves=10),
    st.integers(1, 4),
)
def test_measuring_and_cutting_agree_with_a_parser(value, depth):
    body = json.dumps(value).encode()
    assert jsondepth.is_deeper(body, depth) == (depth_of(value) > depth)
    outline, parts = jsondepth.split(body, depth)

    def restored(item):
        if isinstance(item, dict):
            return {name: restored(inner) for name, inner in item.items()}
        if isinstance(item, list):
            return list(map(restored, item))
        return json.loads(bytes(parts[item])) if isinstance(item, int) else item

    assert depth_of(json.loads(outline)) < depth
    assert restored(json.loads(outline)) == value


YAML_PIECES = (
    *("a: ", "- ", "\n", "\n  ", "[", "]", "{", "}", ", ", "? ", "&x ", "*x ", "<<: ", "---\n", "'", "|\n", "="),
    *("1", "0x", "0b_", ".inf", "1e999", "2026-13-01", "~", "\x00"),
    *(f"!!{tag} " for tag in ("int", "float", "bool", "null", "set", "omap", "pairs", "map", "seq", "str", "merge")),
)


@examples(300)
@given(texts(*YAML_PIECES))
@example("? !!merge [1]")
@example("? !!null {=}")
def test_yaml_is_refused_or_becomes_json(text):
    with suppress(InputError):
        for document in yamltext.load_all(text.encode()):
            msgspec.json.encode(document)


def worlds():
    """A placed workload that is due again, under each strategy, and what each stored format's test has frozen."""
    for config in CONFIGS:
        fleet = [cluster(name, {"pool": "x", "slot": str(slot)}) for slot, name in enumerate("ab")]
        spec = {"maxClusters": 2, "tolerations": ANNOTATIONS[keys.TOLERATIONS], "autoMigration": {}}
        rules = policy(schedulingProfile="x", placement=ANNOTATIONS[keys.PLACEMENTS], clusterAffinity=[TERM], **spec)
        scene = Scene(*fleet, cluster("c", taints=[DRAIN]), profile(config=config), rules, app(kind="StatefulSet"))
        assert scene.run(), scene.decision.message
        yield list(scene.edit(scaled(8)).manifests.values())
        texts_by_name = {name: json.dumps(value) for name, value in ANNOTATIONS.items()}
        yield list(scene.edit({"metadata": {"annotations": texts_by_name}}).manifests.values())
    for path in sorted((Path(__file__).parent / "formats").glob("*-v1.json")):
        yield [*TYPES, *json.loads(path.read_text())]


WORLDS = list(worlds())
KINDS = {kind.name: kind for kind in WATCHED_KINDS}


def is_checked_by_the_server(manifest):
    """The API server lets through only sound metadata."""
    try:
        metadata = manifest["metadata"]
        for name in ("labels", "annotations"):
            msgspec.convert(metadata.get(name, {}), dict[str, str])
        texts = (value for name, value in metadata.items() if name not in ("labels", "annotations"))
        return "name" in metadata and all(isinstance(value, str) for value in texts)
    except (TypeError, KeyError, AttributeError, msgspec.ValidationError):
        return False


@examples(200)
@given(st.data())
def test_a_mutated_resource_is_parsed_and_decided_on(data):
    manifests = data.draw(st.sampled_from(range(len(WORLDS))).map(WORLDS.__getitem__))
    kind_name = data.draw(st.sampled_from([kinds.OBJECT.name] * 4 + sorted({each["kind"] for each in manifests})))
    target = data.draw(st.sampled_from([each for each in manifests if each["kind"] == kind_name]))
    mutant = mutated(data.draw, target)
    if not is_checked_by_the_server(mutant) or kinds.key_of(mutant) != kinds.key_of(target):
        mutant = target
    world = World(Options())
    for manifest in manifests:
        kind = KINDS[manifest["kind"]]
        value = parsing.parse_live(kind, mutant if manifest is target else manifest, to_write=True)
        assert "internal error" not in (getattr(value, "problem", None) or "")
        assert kind is not kinds.OBJECT or isinstance(value, FederatedObject)
        world.put(kind, kinds.key_of(manifest), value)
    with Runner(world, START) as runner:
        for key in list(world.objects):
            obj, decision = world.object(key), runner.reconcile(key)
            assert "internal error" not in decision.message
            msgspec.json.encode(decision.patch and (update.updated(obj, decision.patch) or decision.patch))
        runner.finish(pools.obstacles(world, runner.finish(pools.pools(world, START)), START))
