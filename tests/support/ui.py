"""A real `kubeadmiral-py ui` process."""

import re
import subprocess
import sys
from contextlib import contextmanager
from pathlib import Path

PATIENCE = 30_000  # milliseconds, for Playwright

_COMMAND = Path(sys.executable).with_name("kubeadmiral-py")


@contextmanager
def served(*flags):
    """The process, with its `url`. Later flags override the defaults."""
    command = [_COMMAND, "ui", "--port=0", *map(str, flags)]
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as process:
        try:
            (process.url,) = re.findall(r"^Open (http://127\.0\.0\.1:\d+/)$", process.stdout.readline())
            yield process
        finally:
            process.kill()


def run(*flags):
    """The CompletedProcess of one that should end by itself."""
    return subprocess.run([_COMMAND, "ui", *map(str, flags)], capture_output=True, text=True, timeout=60)
