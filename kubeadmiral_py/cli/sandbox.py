"""`sandbox`: run the controller on a local control plane that is thrown away afterwards."""

import asyncio
import logging
import shlex
import time
from pathlib import Path

import click

from kubeadmiral_py.api import crds
from kubeadmiral_py.cli import inputs, options, signals
from kubeadmiral_py.controller.config import Config
from kubeadmiral_py.controller.manager import Controller
from kubeadmiral_py.controller.observability import logs
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.kube.client import connect
from kubeadmiral_py.offline.inventory import Inventory
from kubeadmiral_py.offline.serverform import server_form
from kubeadmiral_py.sandbox import seed
from kubeadmiral_py.sandbox.plane import ControlPlane

log = logging.getLogger(__name__)

_EXAMPLE = Path(__file__).with_name("example")


@click.command("sandbox")
@options.files(required=False)
@click.option("--no-controller", is_flag=True, help="Leave the scheduling to a `kubeadmiral-py run` of your own.")
@click.option("--quiet", is_flag=True, help="Print only the kubeconfig, and warnings.")
def command(paths: tuple[str, ...], recursive: bool, no_controller: bool, quiet: bool) -> None:
    """Start a real etcd and kube-apiserver on loopback, with the CRDs, an example fleet and the controller.

    -f replaces the example. Ctrl-C stops it, and removes all that it stored.
    """
    inventory = inputs.from_files(paths or [str(_EXAMPLE)], recursive, options.engine(False))
    if inventory.errors:
        raise InputError("the input has errors, so nothing was started")
    logs.configure("text", "warning" if quiet else "info")
    asyncio.run(_run(inventory, no_controller))


async def _run(inventory: Inventory, no_controller: bool) -> None:
    stop = signals.stop_event()
    with ControlPlane() as plane:
        async with connect(str(plane.kubeconfig)) as client:
            await seed.install_crds(client, crds.definitions())
            await seed.apply(client, server_form(inventory, time.time()))
            click.echo(f"export KUBECONFIG={shlex.quote(str(plane.kubeconfig))}")
            log.info("paste that into another terminal, and try: kubectl get federatedobjects -A")
            await (stop.wait() if no_controller else Controller(client, Config(inventory.world.options)).run(stop))
