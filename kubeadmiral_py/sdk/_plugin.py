"""A webhook plugin: up to three functions, which answer both payload versions."""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar

from kubeadmiral_py.sdk._calling import MaybeAwaitable, Refusal, call_each
from kubeadmiral_py.sdk._models import Cluster, ClusterScore, SchedulingUnit

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Plugin:
    """A scheduler plugin made of your filter, score and select functions. Pass it to `serve`.

    A function that raises fails the attempt, so the workload keeps its placement.
    """

    filter: Callable[[SchedulingUnit, Cluster], MaybeAwaitable[bool | Refusal]] | None = None
    score: Callable[[SchedulingUnit, Cluster], MaybeAwaitable[int]] | None = None
    select: Callable[[SchedulingUnit, list[ClusterScore]], MaybeAwaitable[list[str]]] | None = None

    routes: ClassVar[tuple[str, ...]] = ("filter", "score", "select")

    async def answer(self, route: str, request: dict[str, Any]) -> Any:
        """The reply to a request for one of `routes`. No network is involved."""
        try:
            return await self._answer(route, request)
        except Exception as error:
            log.exception("%s failed", route)
            return {"error": str(error) or repr(error)}

    async def _answer(self, route: str, request: dict[str, Any]) -> dict[str, Any]:
        unit = SchedulingUnit.model_validate(request.get("schedulingUnit"))
        if route == "select":
            offered = [ClusterScore.model_validate(scored) for scored in request["clusterScores"] or ()]
            (chosen,) = await call_each(self.select, route, [(unit, offered)], (list,))
            if not all(isinstance(name, str) for name in chosen):
                raise TypeError("select must return the names of clusters")
            return {"selectedClusterNames": chosen}

        batch = "clusters" in request
        clusters = [Cluster.model_validate(one) for one in (request["clusters"] if batch else [request.get("cluster")])]
        names, pairs = [cluster.name for cluster in clusters], [(unit, cluster) for cluster in clusters]
        if route == "score":
            scores = [int(score) for score in await call_each(self.score, route, pairs, (int,))]
            return {"scores": dict(zip(names, scores, strict=True))} if batch else {"score": scores[0]}

        verdicts = dict(zip(names, await call_each(self.filter, route, pairs, (bool, Refusal)), strict=True))
        passed = [name for name, verdict in verdicts.items() if verdict]
        reasons = {name: verdict.reason for name, verdict in verdicts.items() if isinstance(verdict, Refusal)}
        return {"selectedClusterNames": passed, "reasons": reasons} if batch else {"selected": bool(passed)}
