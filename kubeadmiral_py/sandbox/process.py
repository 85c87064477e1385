"""A child program that logs to a file, and does not outlive us."""

import ctypes
import signal
import socket
import subprocess
import sys
from collections.abc import Callable, Sequence
from pathlib import Path

import tenacity

from kubeadmiral_py.errors import Error

LOOPBACK = "127.0.0.1"
_START_TIMEOUT = 90
_PR_SET_PDEATHSIG = 1
_PRCTL = ctypes.CDLL(None).prctl if sys.platform == "linux" else None  # looked up now: after a fork that can hang

# Decorates a check that raises until something has started.
patiently = tenacity.retry(wait=tenacity.wait_fixed(0.1), stop=tenacity.stop_after_delay(_START_TIMEOUT), reraise=True)


def free_port() -> int:
    """A loopback port that nothing listens on, and that is not handed out again while its server starts.

    We leave it in TIME_WAIT, so that only a server that asks for this port with SO_REUSEADDR can bind it.
    """
    with socket.create_server((LOOPBACK, 0)) as probe, socket.create_connection(probe.getsockname()):
        probe.accept()[0].close()
        return int(probe.getsockname()[1])


def listens(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex((LOOPBACK, port)) == 0


def die_with_parent() -> None:
    """Call it in a child. On Linux, the kernel then kills that if we die first."""
    if _PRCTL:
        _PRCTL(_PR_SET_PDEATHSIG, signal.SIGKILL)


class Process:
    """A program that starts when this is made. After `kill`, `start` runs it again."""

    def __init__(self, command: Sequence[object], log: Path) -> None:
        self._command, self.log = [str(part) for part in command], log
        self.start()

    def start(self) -> None:
        with self.log.open("ab") as output:
            # The child gets its own session, so that Ctrl-C reaches only us and we can stop things in order.
            self.child = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
                preexec_fn=die_with_parent,
            )

    def wait_until(self, is_ready: Callable[[], bool]) -> None:
        """Poll until it is ready. If it exits or takes too long, raise with the end of its log."""
        ended = tenacity.Retrying(
            retry=tenacity.retry_if_not_result(bool),
            wait=tenacity.wait_fixed(0.05),
            stop=tenacity.stop_after_delay(_START_TIMEOUT),
            retry_error_callback=lambda _: False,
        )(lambda: self.child.poll() is not None or is_ready())
        if not ended or self.child.poll() is not None:
            tail = self.log.read_text(errors="replace").splitlines()[-10:]
            raise Error(f"{Path(self._command[0]).name} did not start; its log ends:", *tail)

    def kill(self) -> None:
        self.child.kill()
        self.child.wait()
