"""A measurement beside its target."""

import math
from typing import NamedTuple


class Figure(NamedTuple):
    """One line of the report: what was measured, and the bounds that it should keep within."""

    name: str
    value: float
    at_most: float = math.inf
    at_least: float = -math.inf

    @property
    def is_missed(self) -> bool:
        return not self.at_least <= self.value <= self.at_most

    def __str__(self) -> str:
        target = ""
        if self.at_most < math.inf:
            target += f"<= {self.at_most:g}"
        if self.at_least > 0:
            target += f">= {self.at_least:g}"
        verdict = "MISSED" if self.is_missed else ""
        value = f"{self.value:10.{2 if self.value < 100 else 0}f}"
        return f"{self.name:78} {value}  {target:8} {verdict}".rstrip()
