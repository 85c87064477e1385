"""The annotations that let a restart or a new leader carry on with a move, and clear up after one."""

from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys


class Withdrawn(msgspec.Struct, frozen=True):
    """A cluster whose traffic weight has fallen, ahead of the removal of its pods."""

    staying: gojson.Count
    since: gojson.Time


class Move(msgspec.Struct, frozen=True, omit_defaults=True):
    """A graceful move that is under way."""

    version: int
    target: dict[str, gojson.Count | None]
    origin: dict[str, gojson.Count | None]  # the placement before the first step
    progressed: gojson.Time  # when the last step was written
    generation: int  # the object's generation after the last step was written
    cause: str = ""
    reversible: bool = False  # it is called off if its cause is undone before a replica has left
    drained: tuple[str, ...] = ()  # the clusters whose drain caused it
    lowered: tuple[str, ...] = ()  # the origin's clusters that were scaled down, even if scaled up again since
    withdrawn: dict[str, Withdrawn] = msgspec.field(default_factory=dict)


class LeftBehind(msgspec.Struct, frozen=True):
    """The clusters that were dropped while unready, and may still run a copy."""

    version: int
    clusters: dict[str, int]  # the object's generation when each cluster was re-added for clean-up, or 0 until then


class RaisedFloors(msgspec.Struct, frozen=True, omit_defaults=True):
    """The clusters whose written count is above their share, to preserve the pods that autoscalers had added."""

    version: int
    shares: dict[str, gojson.Count | None]
    pods: dict[str, gojson.Count] = msgspec.field(default_factory=dict)  # what each cluster ran before the move
    until: gojson.Time = 0  # after the move: when the floors return to the shares


class Finished(msgspec.Struct, frozen=True, omit_defaults=True):
    """A job has ended. In version 1 it has ended on all its clusters, and version 2 lists some of them."""

    version: int
    clusters: list[str] | None = None


def move(annotations: Mapping[str, str]) -> Move | None:
    return gojson.stored(annotations.get(keys.MOVE), Move)


def left_behind(annotations: Mapping[str, str]) -> dict[str, int]:
    found = gojson.stored(annotations.get(keys.LEFT_BEHIND), LeftBehind)
    return found.clusters if found else {}


def raised_floors(annotations: Mapping[str, str]) -> RaisedFloors | None:
    return gojson.stored(annotations.get(keys.RAISED_FLOORS), RaisedFloors)


def finished(annotations: Mapping[str, str]) -> Finished | None:
    """A record that cannot be read still shows that the job has ended."""
    text = annotations.get(keys.FINISHED)
    return None if text is None else gojson.stored(text, Finished) or Finished(1)


def write(value: Move | LeftBehind | RaisedFloors | Finished) -> str:
    return gojson.encode(msgspec.to_builtins(value, order="deterministic"))
