import asyncio

import pytest

from kubeadmiral_py.engine import QueueClass
from kubeadmiral_py.kube.queue import WorkQueue
from kubeadmiral_py.runtime.workers import Workers
from tests.support.clock import ManualClock


@pytest.mark.parametrize("count", [1, 3, 4, 9])
async def test_keys_that_are_queued_one_by_one_are_decided_together_and_then_written(count):
    """Each pass queues the next key, as when objects take turns."""
    clock, steps, done = ManualClock(), [], asyncio.Event()
    queue = WorkQueue(clock, len(QueueClass))
    workers = Workers(queue, 4, clock)

    async def work(key, _):
        steps.append("decide")
        if int(key) < count:
            queue.add(str(int(key) + 1), QueueClass.BACKLOG)
        await workers.refilled()
        steps.append("write")
        if steps.count("write") == count:
            done.set()

    queue.add("1", QueueClass.BACKLOG)
    workers.start(work)
    await asyncio.wait_for(done.wait(), 10)
    await workers.stop(10)
    assert steps.index("write") == min(count, 4)
    assert steps.count("decide") == count
