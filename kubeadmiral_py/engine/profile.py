"""A profile resolved to the plugins that it runs. It is built once, not for each object."""

from dataclasses import dataclass
from typing import Any

from kubeadmiral_py.api.resources.profile import PluginEdits, ProfileSpec
from kubeadmiral_py.engine.plugins import registry
from kubeadmiral_py.engine.plugins.contracts import Filter, Score, Select
from kubeadmiral_py.errors import SchedulingError

DEFAULT_NAME = "default"


@dataclass(frozen=True)
class Profile:
    name: str
    filters: tuple[tuple[str, Filter], ...] = ()
    scores: tuple[tuple[str, Score], ...] = ()
    selects: tuple[tuple[str, Select], ...] = ()
    config_hash: str = ""
    problem: str | None = None  # fails every attempt to schedule, but not a pass that has nothing to do


def build_profile(name: str, spec: ProfileSpec, katalyst: bool) -> Profile:
    try:
        stages = [_stage(stage, getattr(spec.plugins, stage), katalyst) for stage in ("filter", "score", "select")]
    except SchedulingError as error:
        return Profile(name, problem=f"SchedulingProfile {name}: {error}")
    return Profile(name, stages[0], stages[1], stages[2])


def _stage(stage: str, edits: PluginEdits, katalyst: bool) -> tuple[tuple[str, Any], ...]:
    disabled = {plugin.name for plugin in edits.disabled}
    names = [name for name in registry.defaults(stage, katalyst) if disabled.isdisjoint((name, "*"))]
    chosen = {}
    for name in [*names, *(plugin.name for plugin in edits.enabled)]:
        if name in chosen:
            raise SchedulingError(f"{stage} plugin {name} is enabled twice")
        if name not in registry.BUILT_IN:
            raise SchedulingError(f"{stage} plugin {name} does not exist")
        chosen[name] = getattr(registry.BUILT_IN[name], stage)
        if chosen[name] is None:
            raise SchedulingError(f"{name} is not a {stage} plugin")
    return tuple(chosen.items())
