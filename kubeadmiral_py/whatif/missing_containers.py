"""Objects that a change sends to a cluster which does not get their federated Namespace or CRD."""

from collections.abc import Iterable, Iterator

from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.engine import World, containers_needed, provided_container
from kubeadmiral_py.whatif.effects import Move


def warnings(world: World, moves: Iterable[Move]) -> Iterator[str]:
    """Only warnings, since the member may have the Namespace or CRD from elsewhere."""
    containers = {found: obj for obj in world.readable_objects() if (found := provided_container(obj))}
    placed = {name: obj.entries.union() for name, obj in containers.items()}
    for move in moves if containers else ():
        obj = world.object(move.object)
        for name in filter(placed.get, containers_needed(obj) if obj else ()):
            if lacking := sorted(move.after.keys() - move.before.keys() - placed[name]):
                container = containers[name].template
                yield (
                    f"{move.object} goes to {names_text(lacking)}, where the {container.type_id.kind} {container.key} "
                    "is not placed. Unless it exists there, the copy cannot be created, and a move to it waits"
                )
