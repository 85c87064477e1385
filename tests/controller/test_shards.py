import asyncio
import json
from collections import Counter

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine.formats import fleet_revision, trigger_record
from kubeadmiral_py.engine.formats.checkpoint import shard_of
from tests.support.build import TYPES, annotation, app, cluster, clusters, policy, scaled
from tests.support.live import LEASES, until
from tests.support.proxy import Proxy
from tests.support.replica import SHORT_TIMES, Replica

NAMESPACES = [f"team-{number}" for number in range(12)]


class Fleet:
    """Replicas, each behind a proxy that checks its writes against the Lease that was written last."""

    def __init__(self, live):
        self.live, self.holders, self.writers, self.trespasses = live, {}, set(), []

    async def launch(self, shards, *flags):
        proxy = await self.live.stack.enter_async_context(Proxy(self.live.plane))
        replica = Replica(self.live.plane, f"--master={proxy.url}", f"--shards={shards}", *SHORT_TIMES, *flags)
        replica.proxy = proxy

        def answered(request, body, status):
            if kinds.LEASE.plural in request.path and request.method in ("POST", "PUT") and status < 300:
                lease = json.loads(body)
                self.holders[lease["metadata"]["name"]] = replica if lease["spec"]["holderIdentity"] else None

        def arrived(request):
            if request.method != "GET" and kinds.OBJECT.plural in request.path:
                shard = shard_of(f"{request.url.parts[-3]}/web", shards)
                self.writers.add(replica)
                if self.holder(shard, shards) is not replica:
                    self.trespasses.append(request.path)

        proxy.on_answer, proxy.refuses = answered, arrived
        return self.live.stack.enter_context(replica)

    def holder(self, shard, shards):
        return self.holders.get(f"kubeadmiral-py-scheduler-shard-{shard}-of-{shards}")

    async def divide(self, shards, *replicas):
        """Until the shards are shared evenly, and each replica has just their objects."""

        async def is_divided():
            held = Counter(self.holder(number, shards) for number in range(shards))
            owned = Counter(self.holder(shard_of(f"{name}/web", shards), shards) for name in NAMESPACES)
            shown = [(await each.metric("shards_held"), await each.metric("objects")) for each in replicas]
            is_even = held.keys() == set(replicas) and max(held.values()) - min(held.values()) <= 1
            return is_even and shown == [(held[each], owned[each]) for each in replicas]

        await until(is_divided, 60)

    async def scale(self, replicas):
        for namespace in NAMESPACES:
            await self.live.edit(scaled(replicas), namespace=namespace)
        for namespace in NAMESPACES:
            await self.live.reaches({"a": replicas}, namespace=namespace)


@pytest.fixture
async def fleet(live):
    await live.apply(*TYPES, cluster("a"), *(make(namespace=name) for name in NAMESPACES for make in (policy, app)))
    return Fleet(live)


async def test_replicas_share_the_shards_and_no_object_has_two_writers(live, fleet):
    async def keep_scaling():
        size = 1
        while not stop.is_set():
            size = size % 50 + 1
            await live.edit(scaled(size), namespace=NAMESPACES[size % len(NAMESPACES)])

    stop = asyncio.Event()
    async with asyncio.TaskGroup() as group:
        group.create_task(keep_scaling())
        first = await fleet.launch(4)
        await fleet.divide(4, first)
        second, third = await fleet.launch(4), await fleet.launch(4)
        await fleet.divide(4, first, second, third)
        await until(lambda: fleet.writers == {first, second, third})
        first.kill()
        await fleet.divide(4, second, third)
        assert await second.terminate() == 0
        await fleet.divide(4, third)
        stop.set()
    await fleet.scale(60)
    assert fleet.trespasses == []
    assert sum("-member-" in lease["metadata"]["name"] for lease in await live.client.items(LEASES)) == 1


async def test_replicas_with_another_count_of_shards_wait(fleet):
    old = await fleet.launch(2, "--leader-elect-lease-seconds=15")
    await fleet.divide(2, old)
    new = await fleet.launch(3)
    await until(lambda: sum(url.name == kinds.LEASE.plural for _, url in new.proxy.requests) > 10)
    await fleet.scale(7)
    assert (fleet.writers, await new.metric("shards_held")) == ({old}, 0)
    assert any("another --shards" in record["message"] for record in new.records)
    assert await old.terminate() == 0
    await fleet.divide(3, new)
    await fleet.scale(8)
    assert fleet.trespasses == []


async def test_a_revision_that_only_another_shards_objects_name_is_kept(live, fleet):
    async def named(namespace):
        stored = trigger_record.read(annotation(await live.object(namespace=namespace), keys.TRIGGERS))
        return fleet_revision.key_for(stored.fleet)

    async def is_gone(key):
        return not await live.client.find(kinds.CONFIG_MAP, key)

    replicas = [await fleet.launch(2), await fleet.launch(2)]
    await fleet.divide(2, *replicas)
    await fleet.scale(7)
    # The holder of the first shard removes revisions. An object of the other stays behind on the first revision.
    behind = next(name for name in NAMESPACES if shard_of(f"{name}/web", 2) == 1)
    needed = await named(behind)
    await live.edit({"metadata": {"labels": {keys.POLICY_LABEL: "missing"}}}, namespace=behind)
    others, passed = [name for name in NAMESPACES if name != behind], []
    for size, name in enumerate("bc", 2):
        await live.apply(*clusters(name))
        for namespace in others:
            await live.edit(scaled(size * 10), namespace=namespace)
        for namespace in others:

            async def is_spread(namespace=namespace, name=name):
                return name in await live.counts(namespace=namespace)

            await until(is_spread)
        passed.append(await named(others[0]))
    await until(lambda: is_gone(passed[0]), 60)
    assert await named(behind) == needed not in passed
    deleted = [url.name for each in replicas for method, url in each.proxy.requests if method == "DELETE"]
    assert kinds.split_key(needed)[1] not in deleted
    assert not await is_gone(needed)
