"""Plugins that a Python package installs."""

import json
import sys

import pytest

from kubeadmiral_py.remote import installed
from tests.support.build import TYPES, app, clusters, counts_of, policy, profile
from tests.support.command import invoke

MODULE = """
import asyncio
from kubeadmiral_py import sdk

NotA = sdk.Plugin(filter=lambda unit, cluster: cluster.name != "a", score=lambda unit, cluster: ord(cluster.name))
Raises = sdk.Plugin(filter=lambda unit, cluster: 1 / 0)
Exits = sdk.Plugin(filter=lambda unit, cluster: __import__("sys").exit(3))
Hangs = sdk.Plugin(filter=lambda unit, cluster: asyncio.Event().wait())

def Only(args):
    name = args["cluster"]
    return sdk.Plugin(filter=lambda unit, cluster: cluster.name == name)

def Wrong(args):
    return args
"""
NAMES = ("NotA", "Raises", "Exits", "Hangs", "Only", "Wrong", "Missing")


@pytest.fixture(autouse=True)
def package(tmp_path, monkeypatch):
    (tmp_path / "rules.py").write_text(MODULE)
    info = tmp_path / "rules-1.dist-info"
    info.mkdir()
    (info / "METADATA").write_text("Name: rules\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[kubeadmiral_py.plugins]\n" + "".join(f"{n} = rules:{n}\n" for n in NAMES))
    monkeypatch.syspath_prepend(tmp_path)
    yield
    sys.modules.pop("rules", None)


def schedule(plugins):
    manifests = [*TYPES, *clusters("abc"), plugins, policy(schedulingProfile="x", maxClusters=1), app()]
    result = invoke("schedule", "-f", "-", "-o", "json", stdin=manifests)
    return result, next(counts_of(item) for item in json.loads(result.stdout)["items"] if "spec" in item)


@pytest.mark.parametrize(
    ("plugins", "chosen"),
    [
        (profile(filter=["NotA"]), "b"),
        (profile(config={"NotA": {"weight": 50}}, score=["NotA"]), "c"),
        (profile(config={"Only": {"cluster": "c"}}, filter=["Only"]), "c"),
        (profile(config={"mine": {"plugin": "Only", "cluster": "b"}}, filter=["mine"]), "b"),
    ],
)
def test_an_entry_point_is_a_plugin_or_makes_one_from_its_arguments(plugins, chosen):
    assert schedule(plugins)[1] == {chosen: 6}


def test_a_plugin_that_no_profile_enables_is_not_imported():
    assert schedule(profile())[1] == {"a": 6}
    assert "rules" not in sys.modules


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("Raises", "ZeroDivisionError"),
        ("Exits", "SystemExit"),
        ("Hangs", "no answer within 0.05s"),
        ("Only", "cannot be loaded: KeyError('cluster')"),
        ("Wrong", "neither a Plugin nor"),
        ("Missing", "cannot be loaded"),
    ],
)
def test_a_broken_plugin_fails_the_attempt(name, said, monkeypatch):
    if name == "Hangs":
        monkeypatch.setattr(installed, "DEFAULT_TIMEOUT", 0.05)
    result, counts = schedule(profile(filter=[name]))
    assert (result.exit_code, counts) == (1, {})
    assert f"filter plugin {name} failed" in result.stderr
    assert said in result.stderr
