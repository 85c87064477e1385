"""Finding promtool. conda-forge's prometheus lacks it, so one that is not on PATH is unpacked from Debian's package."""

import os
import shutil
import tempfile
from pathlib import Path

from tests.deploy.chart import output_of


def promtool(*arguments):
    return output_of(shutil.which("promtool") or _unpacked(), *arguments)


def _unpacked():
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubeadmiral-py"
    if not (cache / "promtool").exists():
        assert shutil.which("apt-get"), "these tests need promtool on PATH"
        cache.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache) as directory:
            _unpack(Path(directory)).rename(cache / "promtool")
    return cache / "promtool"


def _unpack(directory):
    """With package lists of its own, apt needs no root and changes nothing on the system."""
    (directory / "lists" / "partial").mkdir(parents=True)
    private = ["-o", f"Dir::State::Lists={directory / 'lists'}", "-o", f"Dir::Cache={directory}"]
    output_of("apt-get", *private, "update")
    # Newer releases of Debian give it a package of its own.
    package = "promtool" if output_of("apt-cache", *private, "search", "--names-only", "^promtool$") else "prometheus"
    output_of("apt-get", *private, "download", package, cwd=directory)
    output_of("dpkg-deb", "--extract", next(directory.glob("*.deb")), directory / "files")
    return directory / "files" / "usr" / "bin" / "promtool"
