"""The annotation with a replica's request as it was when placed. After an edit, that is what the old pods free."""

from typing import Annotated

import msgspec

from kubeadmiral_py.api import gojson
from kubeadmiral_py.api.podspec import Request


class _PlacedRequest(msgspec.Struct):
    version: int
    request: dict[str, Annotated[int, msgspec.Meta(ge=0)]]


def read(text: str | None) -> Request | None:
    found = gojson.stored(text, _PlacedRequest)
    return found.request if found else None


def write(request: Request) -> str:
    return gojson.encode(_PlacedRequest(1, gojson.sort_keys(request)))
