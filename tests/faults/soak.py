"""Random faults, one after another: `python -m tests.faults.soak [--faults 1000] [--seed N]`."""

import asyncio
import random
import sys
import time
from collections import defaultdict
from statistics import median

import click

from tests.faults import faults
from tests.faults.harness import running

_MIB = 2**20
_ALLOWED_GROWTH = 5 * _MIB  # a few copies of the 1 MB object, which the allocator may keep


def growth(samples):
    """From the second quarter to the last. The first is warm-up."""
    quarter = max(1, len(samples) // 4)
    return median(samples[-quarter:]) - median(samples[quarter : 2 * quarter] or samples)


async def soak(count, seed):
    started, seconds, memory, violations = time.monotonic(), defaultdict(list), [], []
    print(f"seed {seed}\nfaults  seconds  resident MiB of the controller that is never killed")
    async with running(seed) as harness:
        for number, fault in enumerate(faults.deal(count, random.Random(seed)), 1):
            began = time.monotonic()
            try:
                found = await harness.inject(fault)
            except Exception as error:
                error.add_note(f"at fault {number}, {fault.__name__}")
                raise
            seconds[fault.__name__].append(time.monotonic() - began)
            if violations := [f"fault {number}, {fault.__name__}: {violation}" for violation in found]:
                break
            memory.append(await harness.replicas[0].metric("process_resident_memory_bytes"))
            if number % max(1, count // 20) == 0:
                print(f"{number:6} {time.monotonic() - started:8.0f} {memory[-1] / _MIB:13.1f}", flush=True)
        print(f"\n{'fault':36} count  mean seconds")
        for name, taken in sorted(seconds.items()):
            print(f"{name:36} {len(taken):5} {sum(taken) / len(taken):13.1f}")
        print(
            f"\n{sum(map(len, seconds.values()))} faults in {time.monotonic() - started:.0f} s, with {harness.edits} "
            f"edits and {harness.witness.versions} object versions checked\n"
            f"{harness.struck_in_a_move} struck during a graceful move; {harness.witness.steps} steps were checked"
        )
    if not violations:
        print(f"memory changed by {growth(memory) / _MIB:+.1f} MiB from the second quarter to the last")
        if not memory[-1] or growth(memory) > _ALLOWED_GROWTH:
            violations.append("memory grows" if memory[-1] else "memory cannot be measured on this system")
    print(*violations or ["no violation"], sep="\n")
    return bool(violations)


@click.command()
@click.option("--faults", "count", type=click.IntRange(min=1), default=1000, show_default=True)
@click.option("--seed", type=int, default=lambda: random.randrange(10**6), help="Default: a random one.")
def main(count, seed):
    sys.exit(asyncio.run(soak(count, seed)))


if __name__ == "__main__":
    main()
