"""The shipped profiles, as a file and from the chart."""

import json

import pytest
import yaml

from kubeadmiral_py.api import keys, kinds
from tests.deploy.chart import CHART, NAME, Refused, helm
from tests.support.build import DRAIN, annotation, app, clusters, policy
from tests.support.command import EXAMPLES, invoke

FILE = EXAMPLES / "profiles" / "profiles.yaml"
SHIPPED = list(yaml.safe_load_all(FILE.read_text()))


def rendered(chart=CHART, **values):
    manifests = filter(None, yaml.safe_load_all(helm("template", NAME, chart, "--values=-", stdin=json.dumps(values))))
    return {each["metadata"]["name"]: each for each in manifests if each["kind"] == kinds.PROFILE.name}


def test_the_file_is_valid():
    result = invoke("validate", "--strict", "-f", EXAMPLES / "fleet.yaml", "-f", FILE)
    assert result.exit_code == 0, result.output
    assert [each["metadata"] for each in SHIPPED] == [{"name": name} for name in ("service", "stateful", "batch")]


@pytest.mark.parametrize("values", [{}, {"profiles": None}])
def test_the_chart_makes_none_unasked(values):
    assert rendered(**values) == {}


@pytest.mark.parametrize("default", ["", "service", "batch"])
def test_the_packaged_chart_makes_the_files_profiles_and_marks_one(default, tmp_path):
    helm("package", CHART, "--destination", tmp_path)
    made = rendered(next(tmp_path.glob("*.tgz")), profiles={"create": True, "default": default})
    assert {name: each["spec"] for name, each in made.items()} == {m["metadata"]["name"]: m["spec"] for m in SHIPPED}
    assert "".join(name for name, each in made.items() if annotation(each, keys.DEFAULT_PROFILE) == "true") == default


@pytest.mark.parametrize(
    ("values", "why"),
    [
        ({"profiles": {"default": "service"}}, "needs profiles.create"),
        ({"profiles": {"create": True, "default": "servise"}}, "must be one of"),
        ({"profiles": {"create": True}, "kubeconfig": {"existingSecret": "mine"}}, "belong on that API server"),
    ],
)
def test_values_that_would_do_nothing_are_refused(values, why):
    with pytest.raises(Refused, match=why):
        rendered(**values)


async def test_the_default_profile_makes_the_moves_of_a_plain_policy_graceful(live):
    made = rendered(profiles={"create": True, "default": "service"})
    await live.start(*made.values(), *clusters("abc"), policy(), app(replicas=12))
    await live.taint("a", DRAIN)
    await live.settle()
    assert await live.counts() == {"a": 4, "b": 6, "c": 6}
