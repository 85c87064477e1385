"""The annotations of work that waits: its place in line, the workloads that it preempts, and its own preemption."""

from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys


class Waiting(msgspec.Struct, frozen=True, omit_defaults=True):
    """Since when a workload has waited. Version 2 adds the fields that have defaults."""

    version: int
    since: gojson.Time
    cluster: str  # a gang's nominated cluster; empty if no cluster could ever fit it
    replicas: gojson.Count = 0  # unless it is a gang: how many replicas need quota at the same time
    gathers: bool = False  # it was first in line with part of its room free, and stays ahead of smaller work


class Victim(msgspec.Struct, frozen=True, omit_defaults=True):
    """A workload that must give up replicas on one cluster."""

    key: str
    cluster: str
    uid: str = ""
    loses: gojson.Count = 0
    keeps: gojson.Count = 0
    borrowed: bool = False  # those replicas were beyond its namespace's guarantee


class Preempting(msgspec.Struct, frozen=True, omit_defaults=True):
    """The room that is held for a workload, and the victims that give it up. It is stored before any is evicted."""

    version: int
    since: gojson.Time
    request: str  # a hash of what the workload asked for
    room: dict[str, gojson.Count]  # by cluster
    victims: tuple[Victim, ...]
    located: bool = False  # NodeReports listed the nodes of all the victims' pods


class Preempted(msgspec.Struct, frozen=True, omit_defaults=True):
    """A victim keeps this until all its replicas have a cluster again."""

    version: int
    at: gojson.Time
    by: str
    cluster: str
    borrowed: bool = False


def waiting(annotations: Mapping[str, str]) -> Waiting | None:
    return gojson.stored(annotations.get(keys.WAITING), Waiting)


def preempting(annotations: Mapping[str, str]) -> Preempting | None:
    return gojson.stored(annotations.get(keys.PREEMPTING), Preempting)


def preempted(annotations: Mapping[str, str]) -> Preempted | None:
    return gojson.stored(annotations.get(keys.PREEMPTED), Preempted)


def write(record: Waiting | Preempting | Preempted) -> str:
    return gojson.encode(record)
