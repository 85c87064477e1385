"""The annotation that says how many replicas a placement has on purpose, above those that the workload wants."""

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
