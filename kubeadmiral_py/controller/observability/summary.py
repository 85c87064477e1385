"""A Prometheus summary with quantiles. KubeAdmiral's dashboards read those, and prometheus-client has none."""

from collections import deque
from collections.abc import Iterator

from prometheus_client import CollectorRegistry, Metric
from prometheus_client.registry import Collector

_QUANTILES = (0.5, 0.9, 0.99)
_WINDOW = 1024


class Series:
    """The observations for one set of label values."""

    __slots__ = ("count", "recent", "total")

    def __init__(self) -> None:
        self.count, self.total = 0, 0.0
        self.recent: deque[float] = deque(maxlen=_WINDOW)

    def observe(self, value: float) -> None:
        self.count += 1
        self.total += value
        self.recent.append(value)


class Summary(Collector):
    """Its sum and count cover all time; its quantiles, the latest observations."""

    def __init__(self, name: str, description: str, labels: tuple[str, ...], registry: CollectorRegistry) -> None:
        self._name, self._description, self._labels = name, description, labels
        self._series: dict[tuple[str, ...], Series] = {}
        registry.register(self)

    def labels(self, *values: str) -> Series:
        return self._series.get(values) or self._series.setdefault(values, Series())

    def collect(self) -> Iterator[Metric]:
        metric = Metric(self._name, self._description, "summary")
        for values, series in self._series.items():
            labels, recent = dict(zip(self._labels, values, strict=True)), sorted(series.recent)
            for quantile in _QUANTILES if recent else ():
                metric.add_sample(self._name, labels | {"quantile": str(quantile)}, recent[int(quantile * len(recent))])
            metric.add_sample(f"{self._name}_sum", labels, series.total)
            metric.add_sample(f"{self._name}_count", labels, series.count)
        yield metric
