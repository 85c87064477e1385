"""Runs the benchmarks, and prints each figure beside its target: python -m benchmarks [PART...]"""

import asyncio
import gc
import sys
from collections.abc import Iterator

import click

from benchmarks import agent, live, offline, plugins
from benchmarks.figures import Figure
from kubeadmiral_py.cli.main import ALLOCATIONS_BETWEEN_COLLECTIONS

_PARTS = ("engine", "nodes", "commands", "snapshot", "plugins", "agent", "live")


def _figures(part: str, objects: int) -> Iterator[Figure]:
    if part == "plugins":
        yield from plugins.measure()
    elif part == "agent":
        yield from agent.measure()
    elif part == "live":
        figures = aiter(live.measure(objects))

        async def following() -> Figure | None:
            return await anext(figures, None)

        with asyncio.Runner() as loop:
            yield from iter(lambda: loop.run(following()), None)
    else:
        yield from getattr(offline, part)()


@click.command()
@click.argument("parts", nargs=-1, type=click.Choice(_PARTS))
@click.option(
    "--objects",
    type=click.IntRange(min=live.OBJECTS),
    default=live.OBJECTS,
    show_default=True,
    help="For the live part.",
)
def main(parts: tuple[str, ...], objects: int) -> None:
    """Run these parts, or all of them. Exits with 1 if a target is missed."""
    gc.set_threshold(ALLOCATIONS_BETWEEN_COLLECTIONS)
    missed = False
    for part in parts or _PARTS:
        for figure in _figures(part, objects):
            print(figure, flush=True)
            if figure.is_missed:
                missed = True
    sys.exit(1 if missed else 0)


if __name__ == "__main__":
    main()
