"""Reading around extreme nesting. The API server stores JSON 10,000 levels deep, and a parser gives up long before.

One such object must not make a whole list or watch unreadable.
"""

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

_STRING_OR_BRACKET = re.compile(rb'"[^"\\]*(?:\\.[^"\\]*)*"|[][{}]')
_BELOW_METADATA = 4  # levels 1 to 3 are the object, its metadata, and its labels or annotations


def split(body: bytes, depth: int) -> tuple[bytes, list[msgspec.Raw]]:
    """Cut the deep parts out of a JSON text, without parsing it.

    The arrays and objects at `depth`, where the outermost is at 1, and the JSON with indexes in their place.
    """
    outline: list[bytes] = []
    parts: list[msgspec.Raw] = []
    level = start = 0
    for token in _STRING_OR_BRACKET.finditer(body):
        at = token.start()
        if body[at] in b"[{":
            level += 1
            if level == depth:
                outline += body[start:at], b"%d" % len(parts)
                start = at
        elif body[at] in b"]}":
            if level == depth:
                parts.append(msgspec.Raw(body[start : at + 1]))
                start = at + 1
            level -= 1
    return b"".join((*outline, body[start:])), parts


def read_metadata(decoder: msgspec.json.Decoder[T], body: msgspec.Raw) -> T:
    """Decode an object's metadata, even if the rest of it is nested too deeply to parse."""
    try:
        return decoder.decode(body)
    except RecursionError:
        return decoder.decode(split(bytes(body), _BELOW_METADATA)[0])
