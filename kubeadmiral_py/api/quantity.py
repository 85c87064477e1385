"""Kubernetes resource quantities, with Go's rounding."""

import re
from functools import lru_cache

from kubeadmiral_py.api import keys

NANO = 10**9
_MAX_NANOS = (2**63 - 1) * NANO
_MAX_EXPONENT = 100
_MAX_LENGTH = 100

_DECIMAL = {"n": -9, "u": -6, "m": -3, "": 0, "k": 3, "M": 6, "G": 9, "T": 12, "P": 15, "E": 18}
_BINARY = {f"{letter}i": 1024**power for power, letter in enumerate("KMGTPE", 1)}
_QUANTITY = re.compile(r"([+-]?(?:\d+\.?\d*|\.\d+))(?:([KMGTPE]i|[numkMGTPE]?)|[eE]([+-]?\d+))", re.ASCII)

_NUMBER_PATTERN = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)"
SCHEMA_PATTERN = f"^{_NUMBER_PATTERN}([KMGTPE]i|[numkMGTPE]|[eE]{_NUMBER_PATTERN})?$"


@lru_cache(maxsize=8192)
def _parse(text: str) -> int:
    match = _QUANTITY.fullmatch(text.strip()) if len(text) <= _MAX_LENGTH else None
    if not match or abs(int(match[3] or 0)) > _MAX_EXPONENT:
        raise ValueError(f"{text[:_MAX_LENGTH]!r} is not a quantity such as 500m, 2 or 4Gi")
    number, suffix, exponent = match.groups()
    whole, _, fraction = number.partition(".")
    digits = int(whole + fraction) * _BINARY.get(suffix, 1) * NANO
    power = (int(exponent) if exponent else _DECIMAL.get(suffix, 0)) - len(fraction)
    amount: int = digits * 10**power if power >= 0 else round_up(digits, 10**-power)
    return max(-_MAX_NANOS, min(_MAX_NANOS, amount))


def nanos(value: object) -> int:
    """The quantity in billionths, which is the precision that Kubernetes keeps."""
    return _parse(str(value))


def round_up(amount: int, unit: int) -> int:
    """`amount / unit`, rounded away from zero."""
    return -(-amount // unit) if amount > 0 else amount // unit


def in_units(resource: str, billionths: int) -> int:
    """Millicores for CPU, and whole units for the rest."""
    return round_up(billionths, NANO // 1000 if resource == keys.CPU else NANO)


@lru_cache(maxsize=1024)
def canonical(text: str) -> str:
    """As Go prints it: an integer, with the largest suffix of the same family that fits. 1000 is 1k."""
    amount, text = nanos(text), text.strip()
    if text[-2:] in _BINARY and amount % NANO == 0 and abs(amount) >= 1024 * NANO:
        suffix = next((name for name, unit in reversed(_BINARY.items()) if amount % (unit * NANO) == 0), "")
        return f"{amount // (_BINARY.get(suffix, 1) * NANO)}{suffix}"
    if amount == 0:
        return "0"
    suffix, power = next(pair for pair in reversed(_DECIMAL.items()) if amount % 10 ** (pair[1] + 9) == 0)
    if power and re.search("[eE][-+0-9]", text):
        suffix = f"e{power}"
    return f"{amount // 10 ** (power + 9)}{suffix}"


def text(resource: str, amount: int) -> str:
    """An amount that `in_units` gave, as a person would write it."""
    if resource == keys.CPU:
        return f"{amount}m" if amount % 1000 else str(amount // 1000)
    is_bytes = resource in (keys.MEMORY, keys.EPHEMERAL_STORAGE) or resource.startswith("hugepages-")
    whole_units = (f"{amount // unit}{name}" for name, unit in reversed(_BINARY.items()) if amount % unit == 0)
    return next(whole_units, str(amount)) if is_bytes and amount else str(amount)


def listed(request: dict[str, int]) -> str:
    return ", ".join(f"{text(resource, amount)} {resource}" for resource, amount in request.items())
