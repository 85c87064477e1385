"""The annotation with which the member that begins a group's move tells the others where the group is going."""

import msgspec

from kubeadmiral_py.api import gojson, keys
from kubeadmiral_py.engine.model.federated import FederatedObject


class GroupMove(msgspec.Struct, frozen=True, rename="camel"):
    """If several members have one, the latest counts."""

    version: int
    group_label: str
    to: dict[str, str]  # the cluster labels of the new domain
    since: gojson.Time


def read(obj: FederatedObject) -> GroupMove | None:
    return gojson.stored(obj.annotations.get(keys.GROUP_MOVE), GroupMove)


def write(move: GroupMove) -> dict[str, str]:
    return {keys.GROUP_MOVE: gojson.encode(msgspec.to_builtins(move, order="deterministic"))}
