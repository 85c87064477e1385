"""Loading what a command works on."""

from collections.abc import Sequence

from kubeadmiral_py.cli import render
from kubeadmiral_py.engine.world import Options
from kubeadmiral_py.offline import files
from kubeadmiral_py.offline.inventory import Inventory


def from_files(paths: Sequence[str], recursive: bool, options: Options) -> Inventory:
    inventory = Inventory(options)
    inventory.add(render.progress(files.read(paths, recursive=recursive), "Reading"))
    for note in inventory.notes:
        render.say("warning", note)
    for error in inventory.errors:
        render.say("error", error)
    if outside := [name for name, cluster in inventory.world.clusters.items() if not cluster.traits.joined]:
        render.say("warning", f"left out, since their status has no true Joined condition: {', '.join(outside[:20])}")
    return inventory
