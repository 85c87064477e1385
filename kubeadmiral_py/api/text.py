"""Shared messages, and helpers that put users' text into a message."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, NamedTuple

NO_CLUSTERS = (
    "this API server has no FederatedCluster; KubeAdmiral runs an API server of its own, "
    "so check that the kubeconfig names that one and not the hosting cluster's"
)

_CLUSTERS_SHOWN = 12
_FEW = 3
_LONGEST_VALUE = 200


class Table(NamedTuple):
    """One table of a report, which the terminal, Markdown and the browser each draw in their own way."""

    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    more: str = ""  # a sentence on the rows that were left out
    is_urgent: bool = True  # Markdown folds the other tables away


def printable(text: str) -> str:
    """Spell out control characters, so that the text cannot forge a log line or drive a terminal."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else char.encode("unicode_escape").decode() for char in text)


def reworded(value: Any, reword: Callable[[str], str]) -> Any:
    """A copy of some JSON, with each string that is not a key passed through `reword`."""
    if isinstance(value, dict):
        return {key: reworded(inner, reword) for key, inner in value.items()}
    if isinstance(value, list | tuple):
        return [reworded(inner, reword) for inner in value]
    return reword(value) if isinstance(value, str) else value


def placement_text(counts: Mapping[str, int | None], limit: int | None = _CLUSTERS_SHOWN) -> str:
    """Such as `eu-1=3, us-1=2`."""
    return names_text([name if count is None else f"{name}={count}" for name, count in sorted(counts.items())], limit)


def names_text(names: Sequence[str], limit: int | None = _CLUSTERS_SHOWN) -> str:
    shown = ", ".join(names[:limit])
    return f"{shown}, and {len(names) - limit} more" if limit is not None and len(names) > limit else shown


def counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"


def first_and_alike(names: Sequence[str]) -> str:
    """Such as `a (and likewise b, c)`, for a message about `a` that applies to the others too."""
    return f"{names[0]} (and likewise {few(names[1:])})" if names[1:] else names[0]


def few(names: Sequence[str]) -> str:
    """A list that is short enough to stand inside a sentence."""
    return names_text(names, _FEW)


def did_you_mean(name: str, known: Iterable[str], likeness: float = 0.6, prefix: str = "") -> str:
    """The end of an error message that suggests the closest known name. Empty if no name is close."""
    close = get_close_matches(name, known, 1, likeness)
    return f" (did you mean {prefix}{close[0]}?)" if close else ""


def clipped(text: str, limit: int = _LONGEST_VALUE) -> str:
    return text if len(text) <= limit else f"{text[: limit - 3]}..."


def for_each(clusters: Sequence[str], say: Callable[[str], str]) -> list[str]:
    """A message for each of the first few clusters. The last one names the rest, so a large fleet makes no flood."""
    said = [say(name) for name in clusters[:_FEW]]
    if rest := clusters[_FEW:]:
        said[-1] += f" (likewise for {few(rest)})"
    return said
