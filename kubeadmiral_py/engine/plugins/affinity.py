"""ClusterAffinity: the cluster selector, required terms and preferred terms."""

from collections.abc import Callable, Iterable

import numpy as np

from kubeadmiral_py.api.selectors import Requirement, Term, expression_problem, field_problem
from kubeadmiral_py.engine.framework.cycle_state import Cycle
from kubeadmiral_py.engine.framework.interfaces import Verdict, normalise
from kubeadmiral_py.engine.model.fleet import Column, Indices, Layout, Mask
from kubeadmiral_py.engine.model.settings import Settings
from kubeadmiral_py.errors import SchedulingError


def filter_affinity(cycle: Cycle, _: Mask) -> Verdict:
    layout, settings = cycle.layout, cycle.workload.settings
    passed = layout.memo(("affinity", settings), lambda: _allowed(layout, settings))
    return Verdict(passed, "cluster(s) didn't match cluster selector")


def score_affinity(cycle: Cycle, feasible: Indices) -> Column | int:
    terms = cycle.workload.settings.preferred_terms
    if not terms:
        return 0
    scores = np.zeros(len(feasible), np.int64)
    for term in terms:
        expressions = term.preference.match_expressions
        if term.weight == 0 or not expressions:
            continue
        if problem := first_problem(expression_problem, expressions):
            raise SchedulingError(f"a preferred term is invalid: {problem}")
        scores += meeting_all(cycle.layout, expressions)[feasible] * term.weight
    return normalise(scores)


def first_problem(check: Callable[[Requirement], str | None], requirements: Iterable[Requirement]) -> str | None:
    return next(filter(None, map(check, requirements)), None)


def _allowed(layout: Layout, settings: Settings) -> Mask:
    selected = meeting_all(layout, (Requirement(key, "In", (value,)) for key, value in settings.selector.items()))
    return selected if settings.required_terms is None else selected & _matching_any(layout, settings.required_terms)


def _matching_any(layout: Layout, terms: tuple[Term, ...]) -> Mask:
    """As in KubeAdmiral, a cluster that reaches an invalid requirement is refused without trying later terms."""
    matched, undecided = layout.none, layout.all
    for term in terms:
        if not term.match_expressions and not term.match_fields:
            continue
        if first_problem(expression_problem, term.match_expressions):
            break
        holds = undecided & meeting_all(layout, term.match_expressions)
        if not first_problem(field_problem, term.match_fields):
            for requirement in term.match_fields:
                holds = holds & _meeting_field(layout, requirement)
            matched = matched | holds
        undecided = undecided & ~holds
    return matched


def meeting_all(layout: Layout, requirements: Iterable[Requirement]) -> Mask:
    mask = layout.all
    for requirement in requirements:
        mask = mask & layout.meeting(requirement)
    return mask


def _meeting_field(layout: Layout, requirement: Requirement) -> Mask:
    if requirement.key != "metadata.name":
        return layout.all if requirement.matches("") else layout.none
    named = layout.named(requirement.values)
    return named if requirement.operator == "In" else ~named
