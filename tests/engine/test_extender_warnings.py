"""Extender settings that do not do what they seem to are named where a profile's other warnings are."""

from tests.support.build import Scene, app, cluster, policy, profile
from tests.support.command import invoke

EXTENDER = {"urlPrefix": "https://extender.invalid", "bindVerb": "bind", "preemptVerb": "preempt"}
SAID = "SchedulingProfile x: pluginConfig entry Extender: preemptVerb is unused, since no workload is preempted"


def test_a_workload_is_warned():
    scene = Scene(cluster("a"), profile(config={"Extender": EXTENDER}), policy(schedulingProfile="x"), app())
    assert (scene.run(), scene.warnings) == ({"a": 6}, [SAID])


def test_validate_warns():
    assert (
        "preemptVerb is unused" in invoke("validate", "-f", "-", stdin=[profile(config={"Extender": EXTENDER})]).output
    )
