"""Using a second core for simulations, which share nothing but the world that they start from."""

import io
import multiprocessing
import os
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, redirect_stderr, suppress
from typing import TypeVar

T = TypeVar("T")


def is_available() -> bool:
    """A fork is safe only on Linux, and only while no other thread may hold a lock."""
    return sys.platform == "linux" and threading.active_count() == 1 and len(os.sched_getaffinity(0)) > 1


@contextmanager
def mapped(work: Callable[[str], T], items: Sequence[str]) -> Iterator[Iterator[T]]:
    """The results of `work`, which a forked process computes meanwhile.

    If that process fails, this one does the rest, and so raises any error itself.
    """
    reader, writer = multiprocessing.Pipe(duplex=False)

    def send() -> None:
        reader.close()  # or the process would outlive a parent that is killed
        with suppress(BaseException), redirect_stderr(io.StringIO()):  # one progress bar is enough
            for item in items:
                writer.send(work(item))

    def receive(item: str) -> T:
        with suppress(EOFError):
            result: T = reader.recv()
            return result
        return work(item)

    child = multiprocessing.get_context("fork").Process(target=send)
    with closing(writer):
        child.start()
    try:
        yield map(receive, items)
    finally:
        reader.close()
        child.kill()
        child.join()
