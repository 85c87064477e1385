"""A feature is one package and one line of the registry: the core does not name it, and works without it."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

from kubeadmiral_py import engine
from kubeadmiral_py.engine.profiles import registry

ENGINE = Path(engine.__file__).parent
FEATURES = sorted(path.stem for path in (ENGINE / "features").iterdir() if not path.name.startswith("_"))
CORE = ("reconcile", "scheduler", "guard", "framework", "state", "store", "model", "formats", "plugins")

# It runs in a process of its own, since the registry is read at import.
SCHEDULE_WITHOUT = """
import importlib.machinery, sys

feature, loader = sys.argv[1], importlib.machinery.SourceFileLoader
sys.modules[f"kubeadmiral_py.engine.features.{feature}"] = None
compiled = loader.get_code

def get_code(self, name):
    if name != "kubeadmiral_py.engine.profiles.registry":
        return compiled(self, name)
    source, line = self.get_source(name), f'    "{feature}",\\n'
    assert line in source
    return compile(source.replace(line, ""), self.path, "exec")

loader.get_code = get_code

from kubeadmiral_py import engine
from kubeadmiral_py.api import keys, kinds

world = engine.World(engine.Options())
conditions = [{"type": name, "status": "True"} for name in ("Joined", "Ready")]
types = [{"group": "apps", "version": "v1", "kind": "Deployment", "pluralName": "deployments", "scope": "Namespaced"}]
amounts = {"cpu": "8", "memory": "8Gi"}
resources = {"allocatable": amounts, "available": amounts}
status = {"conditions": conditions, "apiResourceTypes": types, "resources": resources}
config = {"sourceType": types[0], "pathDefinition": {"replicasSpec": "spec.replicas"}}
spec = {"replicas": 5, "template": {"spec": {"containers": []}}}
template = {"apiVersion": "apps/v1", "kind": "Deployment", "metadata": {"name": "web"}, "spec": spec}
metadata = {"labels": {keys.POLICY_LABEL: "p"}, "annotations": {keys.PENDING_CONTROLLERS: "[]"}}
for kind, name, namespace, fields in (
    (kinds.TYPE_CONFIG, "d", "", {"spec": config}),
    (kinds.CLUSTER, "a", "", {"status": status}),
    (kinds.CLUSTER, "b", "", {"status": status}),
    (kinds.PROFILE, "s", "", {"spec": {"pluginConfig": [{"name": "Proportional"}]}}),
    (kinds.POLICY, "p", "shop", {"spec": {"schedulingMode": "Divide", "schedulingProfile": "s"}}),
    (kinds.OBJECT, "web", "shop", {"metadata": metadata, "spec": {"template": template}}),
):
    parsed = engine.parsing.parse(kind, kind.manifest(name, namespace, **fields), from_file=False)
    world.put(kind, kinds.make_key(namespace, name), parsed)
try:
    next(engine.decide(world, "shop/web", 0.0))
except StopIteration as done:
    print(sorted(done.value.result.counts.items()))
"""


@pytest.mark.parametrize("feature", FEATURES)
def test_the_engine_schedules_without_a_feature(feature):
    ran = subprocess.run([sys.executable, "-c", SCHEDULE_WITHOUT, feature], capture_output=True, text=True, check=False)
    assert ran.stdout == "[('a', 3), ('b', 2)]\n", ran.stderr


def test_the_core_names_no_feature():
    features = [feature for feature in registry.FEATURES if feature is not engine.builtin.FEATURE]
    names = {plugin.name for feature in features for plugin in (*feature.plugins, *feature.on_demand)}
    pattern = re.compile(rf"\b({'|'.join(sorted(names))})\b")
    sources = (path for layer in CORE for path in (ENGINE / layer).rglob("*.py"))
    found = {f"{path.relative_to(ENGINE)}: {name}" for path in sources for name in pattern.findall(path.read_text())}
    assert names >= {"Failover", "Gang", "Drain"}
    assert not found
