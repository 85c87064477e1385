"""Reading around extreme nesting. The API server stores JSON 10,000 levels deep, and a parser gives up long before.

One such object must not make a whole list or watch unreadable.
"""

from typing import TypeVar

import msgspec

from kubeadmiral_py.api.jsondepth import split

__all__ = ["read_metadata", "split"]

T = TypeVar("T")

_BELOW_METADATA = 4  # levels 1 to 3 are the object, its metadata, and its labels or annotations


def read_metadata(decoder: msgspec.json.Decoder[T], body: msgspec.Raw) -> T:
    """Decode an object's metadata, even if the rest of it is nested too deeply to parse."""
    try:
        return decoder.decode(body)
    except RecursionError:
        return decoder.decode(split(bytes(body), _BELOW_METADATA)[0])
