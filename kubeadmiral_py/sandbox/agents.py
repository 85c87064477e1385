"""The real agent for each member. It runs in the sandbox's own process, as no container runs in a member."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import AsyncExitStack, asynccontextmanager

from kubeadmiral_py.agent.reporter import Agent, Timing
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.sandbox.process import patiently


@asynccontextmanager
async def reporting(hub: Client, members: Mapping[str, Client], timing: Timing) -> AsyncIterator[None]:
    """Run the agents for the length of the block, which begins once each has written a report."""
    stop = asyncio.Event()
    async with AsyncExitStack() as stack:
        running = {}
        for name, client in members.items():
            agent = Agent(name, await stack.enter_async_context(client.sibling()), hub, timing)
            running[name] = agent, asyncio.create_task(agent.run(stop))
        try:
            for name, (agent, _) in running.items():
                await _has_reported(name, agent)
            yield
        finally:
            stop.set()
            await asyncio.gather(*(task for _, task in running.values()))


@patiently
async def _has_reported(name: str, agent: Agent) -> None:
    if problem := agent.unready():
        raise Error(f"the agent of member {name} does not report: {problem}")
