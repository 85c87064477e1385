"""Comparing today's public surface with the record. Both are sets of facts, one sentence each."""

from pathlib import Path

RECORD = Path(__file__).with_name("record")
_REQUIRES = " requires at most: "


def requires(what, names):
    """The one fact that an addition can break: a caller that was written earlier passes nothing new."""
    return f"{what}{_REQUIRES}({' '.join(sorted(names))})"


def broken(recorded, today):
    """A message for each recorded fact that no longer holds."""
    required = dict(_requirement(fact) for fact in today if _REQUIRES in fact)
    messages = []
    for fact in sorted(recorded - today):
        if _REQUIRES not in fact:
            messages.append(f"no longer true: {fact}")
            continue
        what, allowed = _requirement(fact)
        if added := required.get(what, set()) - allowed:
            messages.append(f"{what} now requires {', '.join(sorted(added))}")
    return messages


def _requirement(fact):
    what, _, names = fact.partition(_REQUIRES)
    return what, set(names.strip("()").split())
