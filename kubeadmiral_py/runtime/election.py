"""Sharing out the shards through Leases. With one shard, this is leader election.

With several, each replica also renews a member Lease. Its rank among the live members says how many shards it should
hold, so it gives up what it has too many of, and claims what is free.
"""

import asyncio
import logging
import random
import re
import secrets
import socket
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.client import Client, Scope
from kubeadmiral_py.kube.lease import Lease, Timing
from kubeadmiral_py.kube.transport import ApiError

log = logging.getLogger(__name__)

_LEASES = Scope(kinds.LEASE, keys.SYSTEM_NAMESPACE)


@dataclass(frozen=True, kw_only=True)
class ElectionConfig:
    """Whether a process takes part in an election, and for which Leases."""

    lease_name: str
    elect: bool = False
    lease_timing: Timing = field(default_factory=Timing)
    shards: int = 1


class Duties(Protocol):
    """What a process does as it gains and loses shards. `wind_up` is called before it releases one voluntarily."""

    def gained(self, number: int) -> None: ...
    def lost(self, number: int) -> None: ...
    async def wind_up(self, number: int) -> None: ...


class Election:
    """Claims, renews and releases this replica's Leases."""

    def __init__(self, client: Client, config: ElectionConfig, duties: Duties) -> None:
        self._client, self._timing, self._duties = client, config.lease_timing, duties
        self._clock = client.transport.clock
        token, base, count = secrets.token_hex(6), config.lease_name, config.shards
        self._identity = f"{socket.gethostname()}_{token}"
        self._any_shard = re.compile(rf"{re.escape(base)}(-shard-\d+-of-\d+)?")
        self._names = [base] if count == 1 else [f"{base}-shard-{number}-of-{count}" for number in range(count)]
        self._member_prefix = f"{base}-member-of-{count}-"
        self._member = self._member_prefix + token if count > 1 else None
        self._leases: dict[str, Lease] = {}
        self._held: set[int] = set()
        self._acquiring: set[int] = set()  # a cancelled claim may still have succeeded, so `resign` releases these too
        self._has_worked = self._is_waiting = False

    def holds(self, number: int) -> bool:
        return self._lease(self._names[number]).is_held

    async def run(self) -> None:
        """Take part until cancelled. Raises if we are forbidden to use Leases from the start."""
        while True:
            try:
                async with asyncio.timeout(self._timing.renew_deadline / 2):
                    await self._round()
                self._has_worked = True
            except (ApiError, TimeoutError) as error:
                if not self._has_worked and isinstance(error, ApiError) and error.status in (401, 403):
                    raise Error(f"cannot use Leases in {keys.SYSTEM_NAMESPACE}: {error}") from None
                log.warning("cannot renew or read the Leases", extra={"why": str(error) or "no answer in time"})
                self._drop_lapsed()
            await self._clock.sleep(self._pause())

    async def resign(self) -> None:
        """Release our Leases, so that another replica need not wait for them to expire."""
        with suppress(ApiError, TimeoutError):  # a Lease that is not released expires by itself
            async with asyncio.timeout(self._timing.renew_deadline):
                await asyncio.gather(*map(self._give_up, self._held | self._acquiring))
                if self._member:
                    await self._client.delete(kinds.LEASE, kinds.make_key(keys.SYSTEM_NAMESPACE, self._member))

    def _pause(self) -> float:
        """Seconds until the next round. A standby polls faster, as it times a Lease from when it saw the renewal."""
        period = self._timing.retry_period / (1 if self._held else 4)
        expiries = (lease.expires_in for lease in self._leases.values() if lease.holder)
        return min([period * random.uniform(1, 1.2), *expiries])

    async def _round(self) -> None:
        """Renew what we hold, give up what is over our share, and claim free shards up to it."""
        await self._look()
        if self._member:
            await self._claim(self._member)
        await asyncio.gather(*(self._claim(self._names[number]) for number in self._held))
        was_waiting, self._is_waiting = self._is_waiting, self._other_layout()
        if self._is_waiting and not was_waiting:
            log.warning("replicas with another --shards hold Leases, so this one waits until they stop")
        # A member claims no shard in its first round, so that replicas that start together see each other first.
        share = 0 if self._is_waiting or (self._member and not self._has_worked) else self._share()
        await asyncio.gather(*map(self._give_up, sorted(self._held)[share:]))
        claimable = (n for n, name in enumerate(self._names) if self._lease(name).holder in ("", self._identity))
        free = [number for number in claimable if number not in self._held]
        if wanted := random.sample(free, max(0, min(len(free), share - len(self._held)))):
            await self._acquire(wanted)

    async def _acquire(self, wanted: list[int]) -> None:
        self._acquiring.update(wanted)
        await asyncio.gather(*(self._claim(self._names[number]) for number in wanted))
        await self._look()  # replicas with another --shards may have claimed theirs at the same moment
        for number in filter(self.holds, wanted):
            if self._other_layout():
                await self._lease(self._names[number]).release()
            else:
                log.info("holding a Lease", extra={"lease": self._names[number]})
                self._held.add(number)
                self._duties.gained(number)
        self._acquiring.difference_update(wanted)

    async def _look(self) -> None:
        """Read the Leases, and delete those of members that have gone."""
        found = {manifest["metadata"]["name"]: manifest for manifest in await self._client.items(_LEASES)}
        for name in {*found, *self._leases}:
            if name.startswith(self._member_prefix) or self._any_shard.fullmatch(name):
                self._lease(name).observe(found.get(name))
        self._drop_lapsed()
        for name, lease in list(self._leases.items()):
            if name.startswith(self._member_prefix) and name != self._member and not (lease.holder and name in found):
                del self._leases[name]
                await self._client.delete(kinds.LEASE, kinds.make_key(keys.SYSTEM_NAMESPACE, name))

    def _other_layout(self) -> bool:
        """Whether a replica with another --shards holds a Lease. Its shards would overlap ours."""
        others = self._leases.keys() - self._names
        return any(self._any_shard.fullmatch(name) and self._leases[name].holder for name in others)

    def _share(self) -> int:
        """How many shards this replica should hold."""
        if self._member is None:
            return 1
        members = sorted(name for name in self._leases if name.startswith(self._member_prefix))
        each, extra = divmod(len(self._names), len(members))
        return each + 1 if members.index(self._member) < extra else each

    def _drop_lapsed(self) -> None:
        for number in [number for number in self._held if not self.holds(number)]:
            log.warning("a Lease may be lost, so its objects are not written", extra={"lease": self._names[number]})
            self._held.remove(number)
            self._duties.lost(number)

    async def _give_up(self, number: int) -> None:
        try:
            await self._duties.wind_up(number)
        finally:
            self._held.discard(number)
            self._duties.lost(number)
        await self._lease(self._names[number]).release()

    async def _claim(self, name: str) -> None:
        await self._client.in_namespace(keys.SYSTEM_NAMESPACE, self._lease(name).claim)

    def _lease(self, name: str) -> Lease:
        if name not in self._leases:
            blank = kinds.LEASE.manifest(name, keys.SYSTEM_NAMESPACE)
            self._leases[name] = Lease(self._client, blank, self._identity, self._timing)
        return self._leases[name]
