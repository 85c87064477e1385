"""Making a real controller export all of its metrics."""

from tests.support.build import app, clusters, policy, profile
from tests.support.live import until
from tests.support.plugins import Stub, served, webhook
from tests.support.proxy import Proxy


async def exercised_registries(live):
    """A leader's and a shadow's. A labelled counter shows only once it has counted, so each is given cause to."""
    with served(Stub(filter={"selected": True})) as url:
        hooked = (
            webhook(url),
            profile(config={"MaxFillUp": {}, "Failover": {}}, filter=["hook"]),
            policy(schedulingProfile="x"),
        )
        leader = await live.start(*clusters("ab"), *hooked, app())
        await leader.compaction.round(may_move=False)
        async with Proxy(live.plane) as proxy:
            shadow = await live.launch(proxy.url, shadow=True)
            await live.settle(shadow)
            await until(lambda: proxy.watches)
            proxy.cut_watches()
            await until(lambda: any(metric.samples for metric in shadow.metrics.watch_restarts.collect()))
            await shadow.stop()
        await leader.stop()
    return leader.metrics.registry, shadow.metrics.registry
