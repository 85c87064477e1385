"""Loading a command's input, from files or from a control plane."""

from collections.abc import Sequence
from dataclasses import dataclass

import click

from kubeadmiral_py.api.text import NO_CLUSTERS
from kubeadmiral_py.cli import options, render
from kubeadmiral_py.engine import Options
from kubeadmiral_py.inspect import input_state, room
from kubeadmiral_py.manifests import census, files
from kubeadmiral_py.manifests.inventory import Inventory


def from_files(paths: Sequence[str], recursive: bool, engine: Options) -> Inventory:
    """Read manifests into an inventory, and print its warnings and errors."""
    inventory = Inventory(engine)
    inventory.add(render.progress(files.read(paths, recursive=recursive), "Reading"))
    render.warn(inventory.notes)
    for error in inventory.errors:
        render.say("error", error)
    if inventory.unlabelled:
        render.say("note", census.unlabelled_text(inventory.unlabelled))
    render.warn(input_state.left_out(inventory.world))
    return inventory


def warn_of_reports(inventory: Inventory, now: float) -> None:
    render.warn(room.unused_reports(inventory.world, now))


def warn_of_unread(inventory: Inventory) -> None:
    render.warn(input_state.unlisted(inventory))


@dataclass(frozen=True)
class Source:
    """Where a command's input comes from: files if any are given, or else a control plane."""

    paths: tuple[str, ...]
    recursive: bool
    kubeconfig: str | None
    context: str | None
    now: float
    enable_katalyst_support: bool
    no_guard: bool

    @property
    def engine(self) -> Options:
        return options.engine(self.enable_katalyst_support, self.no_guard)

    def read(self) -> Inventory:
        if self.paths and self.kubeconfig:
            raise click.UsageError("give -f or --kubeconfig, not both")
        if self.paths and self.context:
            raise click.UsageError("give -f or --context, not both")
        if self.paths:
            inventory = from_files(self.paths, self.recursive, self.engine)
        else:
            from kubeadmiral_py.manifests import live  # aiohttp is slow to import

            inventory = live.read(self.kubeconfig, self.engine, self.context)
            if not inventory.world.clusters:
                render.say("warning", NO_CLUSTERS)
            render.warn(input_state.left_out(inventory.world))
        warn_of_reports(inventory, self.now)
        return inventory


source = options.bundled(
    "source", Source, options.files(required=False), options.kubeconfig, options.now, options.katalyst, options.no_guard
)
