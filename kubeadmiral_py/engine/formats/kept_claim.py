"""The annotation on a follower PersistentVolumeClaim: its workloads, and the clusters where it is kept unmounted."""

from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys


class KeptClaim(msgspec.Struct, omit_defaults=True):
    version: int
    leaders: tuple[str, ...] = ()  # each as Kind/name/UID, or as Kind/name if it was not found
    unmounted: tuple[str, ...] = ()  # clusters


def read(annotations: Mapping[str, str]) -> KeptClaim | None:
    return gojson.stored(annotations.get(keys.KEPT_CLAIM), KeptClaim)


def unmounted(annotations: Mapping[str, str]) -> tuple[str, ...]:
    record = read(annotations)
    return record.unmounted if record else ()


def write(record: KeptClaim) -> str | None:
    return gojson.encode(record) if record.leaders or record.unmounted else None
