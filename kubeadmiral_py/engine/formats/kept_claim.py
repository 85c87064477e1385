"""The annotation on a follower PersistentVolumeClaim: its workloads, and the clusters where it is kept unmounted."""

from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys


class KeptClaim(msgspec.Struct, omit_defaults=True):
    version: int
    leaders: tuple[str, ...] = ()  # Kind/name, then /UID if it was found, then / if it has no volume for the claim
    unmounted: tuple[str, ...] = ()  # clusters
    empty: tuple[str, ...] = ()  # clusters to which it followed a new leader, while its data was unmounted elsewhere


def read(annotations: Mapping[str, str]) -> KeptClaim | None:
    return gojson.stored(annotations.get(keys.KEPT_CLAIM), KeptClaim)


def unmounted(annotations: Mapping[str, str]) -> tuple[str, ...]:
    record = read(annotations)
    return record.unmounted if record else ()


def write(record: KeptClaim) -> str | None:
    return gojson.encode(record) if record.leaders or record.unmounted else None
