"""The annotation that counts a placement's spare replicas: those placed on purpose beyond the wanted count."""

from collections.abc import Mapping

import msgspec

from kubeadmiral_py.api import gojson, keys


class _Spares(msgspec.Struct):
    version: int
    replicas: gojson.Count


def read(annotations: Mapping[str, str]) -> int:
    found = gojson.stored(annotations.get(keys.SPARE_REPLICAS), _Spares)
    return found.replicas if found else 0


def write(replicas: int) -> dict[str, str]:
    return {keys.SPARE_REPLICAS: gojson.encode(_Spares(1, replicas))} if replicas > 0 else {}
