import asyncio

import pytest

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Scope
from kubeadmiral_py.kube.reflector import Reflector, cannot_read
from kubeadmiral_py.kube.transport import ApiError
from tests.support import admin
from tests.support.build import app
from tests.support.live import until
from tests.support.proxy import Proxy


class Mirror:
    def __init__(self):
        self.items, self.puts, self.breaks = {}, 0, []

    def put(self, kind, item):
        self.items[item.key] = item
        self.puts += 1

    def remove(self, kind, key):
        del self.items[key]

    def known(self, kind):
        return self.items

    def watch_broke(self, kind, cause):
        self.breaks.append(cause)

    async def holds(self, *names):
        await until(lambda: self.items.keys() == {f"shop/{name}" for name in names})


async def follow(live, proxy, seconds=60, selector=""):
    mirror = Mirror()
    mirror.reflector = Reflector(await live.connect(proxy.url), Scope(kinds.OBJECT, selector=selector), mirror, seconds)
    task = asyncio.create_task(mirror.reflector.run())
    live.stack.push_async_callback(asyncio.wait, [task])
    live.stack.callback(task.cancel)
    await until(lambda: proxy.watches or (task.done() and task.result()))
    return mirror


def lists(proxy):
    return sum("limit" in url.query for _, url in proxy.requests)


async def test_a_cut_watch_resumes_without_a_list(live, proxy):
    await live.apply(app("a"), app("b"))
    mirror = await follow(live, proxy)
    proxy.stall_watches()
    await live.client.delete(kinds.OBJECT, "shop/a")
    await live.apply(app("c"))
    proxy.cut_watches()
    await mirror.holds("b", "c")
    assert (lists(proxy), mirror.puts, mirror.breaks) == (1, 3, ["connection"])


async def test_a_silently_stalled_watch_is_given_up(live, proxy):
    mirror = await follow(live, proxy, seconds=1)
    await until(lambda: proxy.stall_watches() or proxy.watches)
    await live.apply(app("a"))
    await mirror.holds("a")
    assert (lists(proxy), mirror.breaks[0]) == (1, "connection")


async def test_a_bookmark_moves_the_watch_on(live, proxy):
    mirror = await follow(live, proxy, seconds=3, selector="matches=nothing")
    await live.apply(app())
    version = int((await live.object())["metadata"]["resourceVersion"])
    await until(lambda: int(proxy.requests[-1][1].query.get("resourceVersion", 0)) >= version)
    assert (lists(proxy), mirror.puts) == (1, 0)


async def test_deletions_missed_before_a_410_are_delivered(uncached):
    await uncached.apply(app("a"), app("b"))
    async with Proxy(uncached.plane) as proxy:
        mirror = await follow(uncached, proxy)
        proxy.stall_watches()
        await uncached.client.delete(kinds.OBJECT, "shop/a")
        await uncached.apply(app("c"))
        await admin.compact(uncached.plane, (await uncached.object("c"))["metadata"]["resourceVersion"])
        proxy.cut_watches()
        await mirror.holds("b", "c")
        assert (lists(proxy), mirror.breaks) == (2, ["connection", "expired"])


async def test_lines_over_1_mb_arrive_whole(live, proxy):
    mirror, padding = await follow(live, proxy), "é" * 600_000
    await live.apply(*(merge(app(name), {"spec": {"template": {"padding": padding}}}) for name in "ab"), app("c"))
    await mirror.holds("a", "b", "c")
    assert [padding.encode() in bytes(mirror.items[f"shop/{name}"].body) for name in "abc"] == [True, True, False]
    assert mirror.breaks == []


async def test_a_relist_brings_what_a_stalled_watch_did_not(live, proxy):
    mirror = await follow(live, proxy)
    proxy.stall_watches()
    await live.apply(app("a"))
    await asyncio.gather(mirror.reflector.relist(), mirror.reflector.relist())
    assert list(mirror.items) == ["shop/a"]


async def test_a_refusal_after_the_start_is_retried(live, proxy):
    mirror = await follow(live, proxy)
    await live.apply(app("a"))
    await mirror.holds("a")  # a watch that is cut before its first answer is a failed request, not a broken watch
    proxy.failures.extend([403, 404])
    proxy.cut_watches()
    await live.apply(app("b"))
    await mirror.holds("a", "b")
    assert mirror.breaks == ["connection", "error", "error"]


@pytest.mark.parametrize("verbs", [("watch",), ("list",)])
async def test_a_missing_permission_at_the_start_is_fatal(live, verbs):
    _, token = await admin.account(live.client, verbs)
    client = await live.connect(path=live.plane.write_kubeconfig("partial", {"token": token}))
    with pytest.RaisesGroup(pytest.RaisesExc(Error, match="cannot read federatedobjects: the account needs")):
        await asyncio.wait_for(Reflector(client, Scope(kinds.OBJECT), Mirror(), 60).run(), 10)


@pytest.mark.parametrize(
    ("kind", "advice"),
    [
        (kinds.POLICY, "`kubeadmiral-py crds` prints it"),
        (kinds.STATUS, "`kubeadmiral-py crds --all` prints it"),
        (kinds.PLACEMENT, "`kubeadmiral-py crds --all` prints it"),
        (kinds.APPLICATION, "it comes with Argo CD"),
        (kinds.NODE, "check the server's address"),
    ],
)
def test_a_kind_that_is_not_served_is_said_to_come_from_where_it_does(kind, advice):
    assert advice in str(cannot_read(kind, ApiError(404, "the API server answered 404")))
