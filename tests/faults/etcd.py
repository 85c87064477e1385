"""Taking etcd back to an earlier revision, with no --bump-revision: the hardest case for those who watch."""

import asyncio
import shutil
import signal


async def save(plane):
    """A copy of the data directory of a paused etcd is as good as what a power cut leaves."""
    saved = plane.directory / "saved-etcd"
    shutil.rmtree(saved, ignore_errors=True)
    plane.etcd.child.send_signal(signal.SIGSTOP)
    try:
        await asyncio.to_thread(
            shutil.copytree, plane.directory / "etcd", saved, ignore=shutil.ignore_patterns("*.tmp")
        )
    finally:
        plane.etcd.child.send_signal(signal.SIGCONT)


async def restore(plane, *, restart_server=True):
    """An API server that has a watch cache must be restarted, or it goes on serving what was lost."""
    processes = [plane.etcd, plane.server] if restart_server else [plane.etcd]
    for process in reversed(processes):
        process.kill()
    shutil.rmtree(plane.directory / "etcd")
    (plane.directory / "saved-etcd").rename(plane.directory / "etcd")
    for process in processes:
        process.start()
    await asyncio.to_thread(plane.wait_until_ready)
