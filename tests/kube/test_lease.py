import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.kube.lease import Lease, Timing
from tests.support.clock import ManualClock

BLANK = kinds.LEASE.manifest("test", keys.SYSTEM_NAMESPACE)
KEY = kinds.key_of(BLANK)


@pytest.fixture
async def pair(live, proxy):
    live.clock = ManualClock()
    client = await live.connect(proxy.url)
    return [Lease(client, BLANK, identity, Timing(15)) for identity in ("one", "two")]


async def attempt(live, lease):
    lease.observe(await live.client.find(kinds.LEASE, KEY))
    await lease.claim()
    return lease.is_held


async def spec(live):
    return (await live.client.get(kinds.LEASE, KEY))["spec"]


async def test_the_holder_stops_well_before_another_may_start(live, pair):
    one, two = pair
    assert [await attempt(live, one), await attempt(live, two)] == [True, False]
    for seconds, expected in [(9.5, [True, False]), (0.5, [False, False]), (4.5, [False, False]), (0.5, [False, True])]:
        live.clock.advance(seconds)
        assert [one.is_held, await attempt(live, two)] == expected
    assert [(await spec(live))[field] for field in ("holderIdentity", "leaseTransitions")] == ["two", 1]
    await one.claim()
    assert not one.is_held


async def test_renewals_keep_it_whatever_the_holders_wall_clock_says(live, pair):
    one, two = pair
    live.clock.time = lambda: live.clock.monotonic() + 1
    for _ in range(5):
        assert [await attempt(live, one), await attempt(live, two)] == [True, False]
        live.clock.advance(9)


async def test_a_slow_answer_does_not_extend_it(live, proxy, pair):
    proxy.on_answer = lambda *_: live.clock.advance(10)
    assert not await attempt(live, pair[0])
    assert (await spec(live))["holderIdentity"] == "one"


async def test_of_two_that_saw_it_free_only_one_gets_it(pair):
    for lease in pair:
        await lease.claim()
    assert [lease.is_held for lease in pair] == [True, False]


async def test_a_deleted_lease_is_still_waited_out(live, pair):
    one, two = pair
    assert [await attempt(live, one), await attempt(live, two)] == [True, False]
    await live.client.delete(kinds.LEASE, KEY)
    assert not await attempt(live, two)
    live.clock.advance(15)
    assert await attempt(live, two)


@pytest.mark.parametrize("unanswered", [False, True])
async def test_a_released_lease_is_free_at_once(live, pair, unanswered):
    one, two = pair
    await attempt(live, one)
    if unanswered:  # a renewal that landed, but was cancelled before its answer came
        await live.client.patch(kinds.LEASE, KEY, {"spec": {"renewTime": "2030-01-01T00:00:00.000000Z"}})
    await one.release()
    assert [one.is_held, await attempt(live, two)] == [False, True]


async def test_releasing_leaves_a_successor_alone(live, pair):
    await attempt(live, pair[0])
    await live.client.patch(kinds.LEASE, KEY, {"spec": {"holderIdentity": "two"}})
    await pair[0].release()
    assert (await spec(live))["holderIdentity"] == "two"


@pytest.mark.parametrize("earlier", ["", "two"], ids=["free", "ours"])
async def test_a_lease_that_went_back_in_time_is_still_waited_out(live, pair, earlier):
    one, two = pair
    await attempt(live, two)
    past = await spec(live) | {"holderIdentity": earlier}
    await two.release()
    assert [await attempt(live, one), await attempt(live, two)] == [True, False]
    await live.client.patch(kinds.LEASE, KEY, {"spec": past})
    assert [one.is_held, await attempt(live, two)] == [True, False]
    live.clock.advance(15)
    assert [one.is_held, await attempt(live, two)] == [False, True]
