"""Go's durations and RFC 3339 timestamps. An instant is seconds since the epoch."""

import re
from datetime import UTC, datetime, timedelta
from decimal import Decimal

SECOND = 10**9
_UNITS = {
    "ns": 1,
    "us": 10**3,
    "µs": 10**3,
    "μs": 10**3,
    "ms": 10**6,
    "s": SECOND,
    "m": 60 * SECOND,
    "h": 3600 * SECOND,
}
_PART = rf"([0-9]{{1,20}}(?:\.[0-9]{{0,20}})?|\.[0-9]{{1,20}})({'|'.join(_UNITS)})"
_DURATION = re.compile(rf"[+-]?(?:0|(?:{_PART}){{1,8}})")
_TIMESTAMP = re.compile(r"\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(\.\d+)?(Z|[+-]\d\d:\d\d)", re.ASCII)
_LONGEST_SHOWN = 100
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def parse_duration(text: str) -> int:
    """A Go duration such as `1h30m`, in nanoseconds."""
    if not _DURATION.fullmatch(text):
        raise ValueError(f"{text[:_LONGEST_SHOWN]!r} is not a duration such as 30s, 5m or 1h30m")
    total = sum(int(Decimal(number) * _UNITS[unit]) for number, unit in re.findall(_PART, text))
    return -total if text.startswith("-") else total


def format_duration(nanoseconds: int) -> str:
    """As Go prints a duration, such as `1h30m0s`."""
    if nanoseconds < 0:
        return "-" + format_duration(-nanoseconds)
    if 0 < nanoseconds < SECOND:
        unit = next(unit for unit in ("ms", "µs", "ns") if nanoseconds >= _UNITS[unit])
        return _decimal(nanoseconds, _UNITS[unit]) + unit
    minutes, rest = divmod(nanoseconds, _UNITS["m"])
    hours, minutes = divmod(minutes, 60)
    seconds = f"{_decimal(rest, SECOND)}s"
    if hours:
        return f"{hours}h{minutes}m{seconds}"
    return f"{minutes}m{seconds}" if minutes else seconds


def _decimal(amount: int, unit: int) -> str:
    return f"{Decimal(amount) / unit:f}"


def parse_time(text: str) -> float:
    """An RFC 3339 timestamp, in seconds since the epoch."""
    try:
        if _TIMESTAMP.fullmatch(text):
            return datetime.fromisoformat(text).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        pass
    raise ValueError(f"{text[:_LONGEST_SHOWN]!r} is not a time such as 2026-01-31T12:00:00Z")


def format_time(instant: float, timespec: str = "seconds") -> str:
    return (_EPOCH + timedelta(seconds=instant)).isoformat(timespec=timespec).replace("+00:00", "Z")


def seconds_text(seconds: float) -> str:
    return "never" if seconds == float("inf") else format_duration(round(seconds * SECOND))


def age_text(seconds: float) -> str:
    """Such as `20 minutes`, in the largest unit of which there are at least two."""
    for unit, size in (("days", 86400), ("hours", 3600), ("minutes", 60)):
        if seconds >= 2 * size:
            return f"{int(seconds // size)} {unit}"
    return "1 second" if int(seconds) == 1 else f"{max(0, int(seconds))} seconds"
