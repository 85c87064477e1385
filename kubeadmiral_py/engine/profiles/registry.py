"""Every feature of the scheduler. To add one, write a package in `features/` and name it here."""

from collections.abc import Iterable
from dataclasses import replace
from importlib import import_module

from kubeadmiral_py.engine.formats import stored_annotations
from kubeadmiral_py.engine.framework.hooks import Hooks, Need, OnDemand
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.framework.registration import Feature
from kubeadmiral_py.engine.plugins import builtin

# When several plugins ask to act at once, the Event gives the cause of the first in this order.
_FEATURE_NAMES = (
    "limits",
    "ordinals",
    "gang",
    "queue",
    "groups",
    "failover",
    "drain",
    "survive",
    "rebalance",
    "lock_policy",
    "traffic",
    "preemption",
    "suspension",
    "lingering",
)

FEATURES: list[Feature] = [
    *(import_module(f"kubeadmiral_py.engine.features.{name}").FEATURE for name in _FEATURE_NAMES),
    builtin.FEATURE,
]
PLUGINS = {spec.name: spec for feature in FEATURES for spec in feature.plugins}
ON_DEMAND = [plugin for feature in FEATURES for plugin in feature.on_demand]
WATCHES = [watch for feature in FEATURES for watch in feature.watches]
stored_annotations.register(*(row for feature in FEATURES for row in feature.annotations))

_ORDER = [name for each in FEATURES for name in (*(p.name for p in each.plugins), *(p.name for p in each.on_demand))]


def with_hooks(present: Iterable[Hooks], added: Iterable[Hooks]) -> tuple[Hooks, ...]:
    """These hooks and those that they bring, in one order whatever the order of a profile's entries."""
    by_name = {hooks.name: hooks for hooks in present}
    for hooks in added:
        by_name[hooks.name] = hooks.merged(by_name[hooks.name]) if hooks.name in by_name else hooks
        by_name = {brought.name: brought() for brought in hooks.brings} | by_name
    return tuple(by_name[name] for name in sorted(by_name, key=_ORDER.index))


def extended(profile: Profile, need: Need) -> Profile:
    """The profile with the on-demand plugins that a workload needs. That is nearly always the profile itself."""
    needed: tuple[type[OnDemand], ...] = ()
    for plugin in ON_DEMAND:
        if plugin.is_needed(need):
            needed += (plugin,)
    if not needed:
        return profile
    if needed not in profile.extensions:
        hooks = with_hooks(profile.hooks, (plugin() for plugin in needed))
        profile.extensions[needed] = replace(profile, hooks=hooks, extensions={})
    return profile.extensions[needed]
