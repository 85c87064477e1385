import asyncio

import pytest

from kubeadmiral_py.api import kinds
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.kube.events import EventRecorder, Reference
from tests.support.clock import ManualClock
from tests.support.live import until

WEB = Reference(kinds.API_VERSION, kinds.OBJECT.name, "default", "web", "1")


@pytest.fixture
async def recorder(live, proxy):
    return EventRecorder(await live.connect(proxy.url), "scheduler", lambda: False)


async def messages(live):
    events = await live.client.items(Scope(kinds.EVENT, "default"))
    return [event["message"] for event in sorted(events, key=lambda e: int(e["metadata"]["resourceVersion"]))]


async def test_warnings_go_first_and_a_repeat_is_stored_once(live, recorder):
    for event_type, message in [("Normal", "fine"), ("Warning", "bad"), ("Warning", "bad")]:
        recorder.record(WEB, event_type, "Why", message, "1")
    await recorder.flush()
    assert (await messages(live), recorder.dropped, len(recorder)) == (["bad", "fine"], 0, 0)


async def test_long_names_and_messages_and_cluster_wide_objects_are_accepted(live, recorder):
    recorder.record(WEB._replace(namespace="", name="a" * 229 + "." + "b" * 23), "Normal", "Why", "x" * 5000, "1")
    await recorder.flush()
    assert await messages(live) == ["x" * 1024]


@pytest.mark.parametrize(("failures", "stored"), [([500], ["a"]), ([429] * 10, ["a"]), ([403], [])])
async def test_an_outage_keeps_an_event_and_a_refusal_drops_it(live, proxy, recorder, failures, stored):
    proxy.retry_after = {429: "0"}
    proxy.failures.extend(failures)
    recorder.record(WEB, "Normal", "Why", "a", "1")
    await recorder.flush()
    await recorder.flush()
    assert (await messages(live), recorder.dropped) == (stored, 1 - len(stored))


async def test_a_flood_is_bounded_and_pushes_out_no_warning(live, recorder):
    recorder.record(WEB, "Warning", "Why", "bad", "1")
    for number in range(10_005):
        recorder.record(WEB, "Normal", "Why", "fine", str(number))
    assert (len(recorder), recorder.dropped) == (10_001, 5)


async def test_events_yield_to_real_work_but_are_not_starved(live):
    clock = live.clock = ManualClock()
    recorder = EventRecorder(await live.connect(), "scheduler", lambda: True)
    recorder.record(WEB, "Normal", "Why", "a", "1")
    task = asyncio.create_task(recorder.run())
    await until(lambda: clock.timers)
    assert await messages(live) == []
    clock.advance(1)
    await until(lambda: not recorder)
    task.cancel()
    assert await messages(live) == ["a"]


async def test_events_that_are_on_their_way_at_a_stop_are_flushed(live, recorder):
    for message in "abc":
        recorder.record(WEB, "Warning", "Why", message, "1")
    task = asyncio.create_task(recorder.run())
    while recorder.sending < 3:
        await asyncio.sleep(0)  # too soon for any of them to have been answered
    task.cancel()
    await asyncio.wait([task])
    await recorder.flush()
    assert (sorted(await messages(live)), recorder.dropped, len(recorder)) == (["a", "b", "c"], 0, 0)
