"""The scheduler and the commands as real processes, over member clusters."""

from tests.support.members import evenly, workload


async def test_pods_stay_when_the_scheduler_is_killed_and_move_under_the_next(fleet):
    await fleet.apply(evenly(), workload(replicas=6))
    first = fleet.replica()
    await fleet.runs({"a": 2, "b": 2, "c": 2})
    pods = fleet.record()
    first.kill()
    await fleet.taint("a", {"key": "upgrade", "effect": "NoExecute"})
    explained = await fleet.command("explain", "shop/web-deployments.apps")
    assert "upgrade" in explained.stdout, explained.stderr
    assert pods.ready == [{"a": 2, "b": 2, "c": 2}]
    fleet.replica()
    await fleet.runs({"b": 3, "c": 3})
