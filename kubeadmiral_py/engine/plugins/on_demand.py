"""The plugins that join a workload's profile when its state calls for them, whatever the profile says."""

from dataclasses import replace

from kubeadmiral_py.engine.framework.hooks import Need
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import FleetIndex
from kubeadmiral_py.engine.model.status import CollectedStatus
from kubeadmiral_py.engine.plugins import plugin_config, registry


def profile_for(profile: Profile, obj: FederatedObject, index: FleetIndex, status: CollectedStatus | None) -> Profile:
    """The profile itself, nearly always. A plugin that it has already keeps its arguments."""
    if not obj.entries.placed and obj.stored is None:
        return profile
    need = Need(obj, index, status, profile.strategy is not None or profile.acts_without_trigger)
    needed: tuple[str, ...] = ()
    for hooks in registry.ON_DEMAND:
        if hooks.is_needed(need):
            needed += (hooks.name, *hooks.brings)
            need = need._replace(has_own_plugins=True)
    if not needed:
        return profile
    if needed not in profile.extensions:
        own = {hooks.name: hooks for hooks in profile.hooks}
        added = {name: registry.hooks(name, plugin_config.default_entry(name).args) for name in needed}
        profile.extensions[needed] = replace(profile, hooks=registry.in_order(added | own), extensions={})
    return profile.extensions[needed]
