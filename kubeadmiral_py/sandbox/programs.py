"""Finding etcd and kube-apiserver, or installing them from conda-forge."""

import asyncio
import fcntl
import os
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from kubeadmiral_py.errors import Error

KUBERNETES_VERSION = "1.34.3"
NEEDS_EXTRA = "the sandbox needs an extra: install kubeadmiral-py[sandbox]"


def control_plane_programs() -> Path:
    """The directory with etcd and kube-apiserver: KUBEBUILDER_ASSETS, or else a cached install."""
    if assets := os.environ.get("KUBEBUILDER_ASSETS"):
        if missing := [name for name in ("etcd", "kube-apiserver") if not (Path(assets) / name).is_file()]:
            raise Error(f"KUBEBUILDER_ASSETS is {assets}, which has no {' or '.join(missing)}")
        return Path(assets)
    try:
        return installed(f"kubernetes-{KUBERNETES_VERSION}", f"kubernetes-server =={KUBERNETES_VERSION}", "etcd")
    except Error as error:
        advice = "KUBEBUILDER_ASSETS can name a directory with your own etcd and kube-apiserver"
        raise Error(*error.args, advice) from None


def installed(name: str, *specs: str) -> Path:
    """The programs of conda-forge packages, which are installed into the user's cache once."""
    prefix = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "kubeadmiral-py" / name
    prefix.mkdir(parents=True, exist_ok=True)
    with (prefix / ".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (prefix / ".complete").exists():
            print(f"Installing {', '.join(specs)} from conda-forge into {prefix}", file=sys.stderr)
            with ThreadPoolExecutor() as aside:  # the caller may have a running loop
                aside.submit(asyncio.run, _install(specs, prefix)).result()
            (prefix / ".complete").touch()
    return prefix / "bin"


async def _install(specs: tuple[str, ...], prefix: Path) -> None:
    try:
        import rattler
    except ImportError:
        raise Error(NEEDS_EXTRA) from None
    try:
        records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
        await rattler.install(records, prefix, show_progress=False)
    except Exception as error:
        raise Error(f"cannot install {', '.join(specs)}: {error}") from None
