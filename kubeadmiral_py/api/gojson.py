"""JSON as Go reads, writes and hashes it. Stored hashes and users' annotations depend on the details."""

import re
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar

import msgspec
from msgspec import inspect

T = TypeVar("T")
Int64 = Annotated[int, msgspec.Meta(ge=-(2**63), le=2**63 - 1)]
Count = Annotated[int, msgspec.Meta(ge=0, lt=2**31)]  # of replicas or pods
Time = Annotated[int, msgspec.Meta(ge=0, lt=2**35)]  # seconds since the epoch

FNV_OFFSET = 2166136261
_FNV_PRIME = 16777619
_ESCAPED = re.compile("[<>&\u2028\u2029]")


def encode(value: object) -> str:
    """Compact JSON. Keys keep their order, so sort those that stand for a Go map."""
    return _ESCAPED.sub(lambda match: f"\\u{ord(match[0]):04x}", msgspec.json.encode(value).decode())


def sort_keys(mapping: dict[str, T]) -> dict[str, T]:
    return dict(sorted(mapping.items()))


def fnv32(data: bytes, state: Any = FNV_OFFSET) -> Any:
    """FNV-1, continued from `state`. Given a NumPy array of states, it continues them all at once."""
    for byte in data:
        state = (state * _FNV_PRIME & 0xFFFFFFFF) ^ byte
    return state


def digest(value: object) -> str:
    """The hash that KubeAdmiral stores for a value: FNV-1 of its JSON, in decimal."""
    return str(fnv32(encode(value).encode()))


def decode(text: str | bytes, target: type[T]) -> T:
    """Read JSON in which field names match in any letter case, null is absence and unknown fields are ignored."""
    try:
        value = msgspec.json.decode(text)
    except RecursionError:
        raise ValueError("JSON is nested too deeply") from None
    return msgspec.convert(_fold(value, _describe(target)), target)


def stored(text: str | None, shape: type[T]) -> T | None:
    """One of our own annotations, or None if there is none or it cannot be read."""
    try:
        return msgspec.json.decode(text, type=shape) if text else None
    except (msgspec.DecodeError, RecursionError):
        return None


_describe: Callable[[Any], inspect.Type] = cache(inspect.type_info)
_ZERO: dict[type[inspect.Type], object] = {inspect.StrType: "", inspect.IntType: 0}


def _fold(value: Any, shape: inspect.Type) -> Any:
    """Respell field names and replace nulls as Go would, so that msgspec can convert the value to `shape`."""
    if isinstance(shape, inspect.UnionType):
        return None if value is None else _fold(value, shape.types[0])
    if isinstance(shape, inspect.StructType) and isinstance(value, dict | None):
        given = {name.lower(): item for name, item in (value or {}).items() if item is not None}
        fields = (field for field in shape.fields if field.encode_name.lower() in given)
        return {field.encode_name: _fold(given[field.encode_name.lower()], field.type) for field in fields}
    if isinstance(shape, inspect.CollectionType) and isinstance(value, list | None):
        return [_fold(item, shape.item_type) for item in value or ()]
    if isinstance(shape, inspect.DictType) and isinstance(value, dict | None):
        return {name: _fold(item, shape.value_type) for name, item in (value or {}).items()}
    return _ZERO.get(type(shape)) if value is None else value


class Value(msgspec.Struct, frozen=True, rename="camel", omit_defaults=True):
    """A hashable value that travels as JSON; a field at its default is left out, like Go's `omitempty`."""
