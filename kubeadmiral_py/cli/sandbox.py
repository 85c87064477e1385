"""`sandbox`: run the controller on a local control plane that is thrown away afterwards."""

import asyncio
import logging
import shlex
import time
from contextlib import AsyncExitStack
from pathlib import Path

import click

from kubeadmiral_py.api import crds
from kubeadmiral_py.cli import inputs, options
from kubeadmiral_py.controller.manager import Config, Controller
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.kube.client import connect
from kubeadmiral_py.manifests import files
from kubeadmiral_py.manifests.inventory import Inventory
from kubeadmiral_py.runtime import logs
from kubeadmiral_py.runtime.manager import stop_event
from kubeadmiral_py.sandbox import joining, seed
from kubeadmiral_py.sandbox.member import HUB_FLAGS, running_members
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.serverform import server_form

log = logging.getLogger(__name__)

_EXAMPLE = Path(__file__).with_name("example")
_MOST_MEMBERS = 10  # each is three processes


@click.command("sandbox")
@options.files(required=False)
@click.option("--no-controller", is_flag=True, help="Leave the scheduling to a `kubeadmiral-py run` of your own.")
@click.option(
    "--members",
    type=click.IntRange(1, _MOST_MEMBERS),
    metavar="N",
    help="Start this many member clusters too, in which workloads get pods.",
)
@click.option("--quiet", is_flag=True, help="Print only the kubeconfig, and warnings.")
def command(paths: tuple[str, ...], recursive: bool, no_controller: bool, members: int | None, quiet: bool) -> None:
    """Start a real etcd and kube-apiserver on loopback, with the CRDs, an example fleet and the controller.

    -f replaces the example. Ctrl-C stops it, and removes all that it stored.
    """
    if members and "-" in paths:
        raise click.UsageError("--members cannot read standard input: give a file, or use kubectl apply afterwards")
    paths = paths or (str(_EXAMPLE),)
    inventory = inputs.from_files(paths, recursive, options.engine(False))
    if inventory.errors:
        raise InputError("the input has errors, so nothing was started")
    logs.configure("text", "warning" if quiet else "info")
    documents = list(files.read(paths, recursive=recursive)) if members else []
    asyncio.run(_run(inventory, documents, members, no_controller))


async def _run(inventory: Inventory, documents: list[files.Document], count: int | None, no_controller: bool) -> None:
    stop, names = stop_event(), joining.member_names(inventory, count) if count else []
    with ControlPlane(*(HUB_FLAGS if names else ())) as hub, running_members(hub, names) as members:
        async with connect(str(hub.kubeconfig)) as client, AsyncExitStack() as stack:
            await seed.install_crds(client, crds.definitions(optional=True))
            if members:
                await stack.enter_async_context(joining.joined(client, members, inventory, documents))
            else:
                await seed.apply(client, server_form(inventory, time.time()))
            _say_how_to_use(shlex.quote(str(hub.kubeconfig)), names)
            config = Config(options=inventory.world.options)
            await (stop.wait() if no_controller else Controller(client, config).run(stop))


def _say_how_to_use(kubeconfig: str, members: list[str]) -> None:
    click.echo(f"export KUBECONFIG={kubeconfig}")
    if members:
        log.info("paste that into another terminal; stand-ins play KubeAdmiral's other controllers and the kubelets")
        log.info("the hub: kubectl get deployments,federatedobjects -A")
    else:
        log.info("paste that into another terminal, and try: kubectl get federatedobjects -A")
    for name in members:
        log.info("member %s: kubectl --context %s get pods -A", name, name)
    log.info("to see it in a browser: kubeadmiral-py ui --kubeconfig %s", kubeconfig)
