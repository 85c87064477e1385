"""A record of one cycle, for `explain` and the metrics. The scheduler writes to it, and no decision reads it."""

from collections.abc import Callable
from dataclasses import dataclass, field
from types import GeneratorType
from typing import Any, NamedTuple

from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.strategy import Assignment
from kubeadmiral_py.engine.scheduler.selection import Selection
from kubeadmiral_py.errors import PluginError, SchedulingError

Stopwatch = Callable[[], float]


class Timing(NamedTuple):
    """How long one plugin took."""

    stage: str
    plugin: str
    seconds: float
    failed: bool


@dataclass(slots=True)
class Trace:
    """What each stage gave. Plugins are timed only if there is a stopwatch, since the engine has no clock."""

    stopwatch: Stopwatch | None = None
    selection: Selection | None = None
    assignment: Assignment | None = None
    timings: list[Timing] = field(default_factory=list)

    def run(self, stage: str, name: str, plugin: Callable[..., Any], *arguments: Any) -> Steps[Any]:
        """Run one plugin: pass its remote calls up, time it, and put its name on its errors."""
        stopwatch, failed = self.stopwatch, False
        started = stopwatch() if stopwatch else 0.0
        try:
            answer = plugin(*arguments)
            return (yield from answer) if isinstance(answer, GeneratorType) else answer
        except SchedulingError as error:
            failed = True
            raise PluginError(name, stage.lower(), str(error)) from error
        finally:
            if stopwatch:
                self.timings.append(Timing(stage, name, stopwatch() - started, failed))
