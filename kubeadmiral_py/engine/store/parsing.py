"""From a manifest to the value that the world keeps. Files and the API server both come through here."""

from typing import Any

import msgspec

from kubeadmiral_py.api import kinds, limits, podspec
from kubeadmiral_py.api.kinds import Kind, Manifest
from kubeadmiral_py.engine.model import update
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.store import salvage
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS
from kubeadmiral_py.errors import InputError


def parse(kind: Kind, manifest: Manifest, *, from_file: bool) -> Any:
    """Raises `InputError` if the manifest cannot be read, or is past a limit."""
    if kind in kinds.OBJECTS:
        _check_annotations(manifest)
    else:
        limits.check_lists(kind, manifest)
    return WATCHED_KINDS[kind].parse(manifest, from_file)


def parse_live(kind: Kind, given: Manifest | msgspec.Raw, *, to_write: bool = False) -> Any:
    """Parse what the API server sent. Bad content gives a stand-in, so that it is not taken for a deletion."""
    encoded = msgspec.json.encode(given) if isinstance(given, dict) else bytes(given)
    try:
        manifest = _decode(encoded)
        value = parse(kind, manifest, from_file=False)
        if to_write and isinstance(value, FederatedObject):
            value = msgspec.structs.replace(value, remainder=update.remainder(manifest))
    except InputError as error:
        return salvage.stand_in(kind, encoded, str(error))
    except Exception as error:  # a fault of ours, which must not end the watch for every other resource
        return salvage.stand_in(kind, encoded, f"internal error: {error!r}")
    return value


def _decode(encoded: bytes) -> Manifest:
    if len(encoded) > limits.MAX_OBJECT:
        raise InputError(limits.TOO_LARGE)
    limits.check_depth(encoded)
    try:
        manifest: Manifest = msgspec.json.decode(encoded)
    except ValueError as error:
        raise InputError(f"its JSON cannot be read: {error}") from None
    return manifest


def _check_annotations(manifest: Manifest) -> None:
    annotations = podspec.dig(manifest, ("metadata", "annotations"))
    if isinstance(annotations, dict) and (problems := limits.annotation_problems(annotations)):
        raise InputError(*(f"metadata.annotations.{name}: {problem}" for name, problem in problems.items()))
