"""From a SchedulingProfile's spec to the plugins that it runs."""

from collections.abc import Mapping, Set
from dataclasses import dataclass
from typing import Any

from kubeadmiral_py.api import calls
from kubeadmiral_py.api.resources.profile import PluginEdits, ProfileSpec
from kubeadmiral_py.api.resources.webhook import SchedulerPluginWebhookConfiguration
from kubeadmiral_py.engine.framework.hooks import Hooks
from kubeadmiral_py.engine.framework.interfaces import Plugin
from kubeadmiral_py.engine.framework.profile import STAGES, Profile
from kubeadmiral_py.engine.framework.strategy import Strategy
from kubeadmiral_py.engine.plugins import builtin, remote
from kubeadmiral_py.engine.plugins.graceful_move import GracefulMove
from kubeadmiral_py.engine.profiles import plugin_config, registry
from kubeadmiral_py.engine.profiles.plugin_config import Entry
from kubeadmiral_py.errors import FieldError

DEFAULT_NAME = "default"


@dataclass
class ProfileBuilder:
    """Looks plugin names up among the built-in plugins, the installed ones and the webhooks, in that order."""

    katalyst: bool
    installed: Set[str]
    webhooks: Mapping[str, Any]

    def build(self, name: str, spec: ProfileSpec) -> Profile:
        """An invalid spec still gives a profile, whose `problem` says what is wrong."""
        entries = plugin_config.read(spec.plugin_config, self.installed, self.webhooks)
        profile = Profile(name, entries.hash, weights={n: entry.weight for n, entry in entries.by_name.items()})
        try:
            if entries.error:
                raise entries.error
            stages = [self._stage(profile, stage, getattr(spec.plugins, stage), entries.by_name) for stage in STAGES]
            profile.filters, profile.scores, profile.selects = stages
            for unused in sorted(entries.by_name.keys() - profile.plugins.keys()):
                self._entry_alone(profile, unused, entries.by_name[unused], entries.warnings)
        except FieldError as error:
            profile.error, profile.problem = error, f"SchedulingProfile {name}: {error}"
        profile.field_warnings = tuple(entries.warnings)
        profile.warnings = tuple(f"SchedulingProfile {name}: {warning}" for _, warning in entries.warnings)
        return profile

    def _stage(
        self, profile: Profile, stage: str, edits: PluginEdits, entries: dict[str, Entry]
    ) -> tuple[tuple[str, Any], ...]:
        disabled = {plugin.name for plugin in edits.disabled}
        names = [name for name in builtin.defaults(stage, self.katalyst) if disabled.isdisjoint((name, "*"))]
        chosen = {}
        for place, name in enumerate([*names, *(plugin.name for plugin in edits.enabled)], -len(names)):
            field = f"spec.plugins.{stage}.enabled[{place}].name" if place >= 0 else "spec.pluginConfig"
            if name in chosen:
                raise FieldError(field, f"{stage} plugin {name} is enabled twice")
            if name not in profile.plugins:
                profile.plugins[name] = self._plugin(
                    name, entries.get(name) or plugin_config.default_entry(name, field), field
                )
                if hooks := profile.plugins[name].hooks:
                    profile.hooks = registry.with_hooks(profile.hooks, [hooks])
            chosen[name] = getattr(profile.plugins[name], stage)
            if chosen[name] is None:
                raise FieldError(field, f"{name} is not a {stage} plugin")
        return tuple(chosen.items())

    def _entry_alone(self, profile: Profile, name: str, entry: Entry, warnings: list[tuple[str, str]]) -> None:
        """Add a `pluginConfig` entry that no stage enables: a strategy, a plugin with hooks, or a binding extender."""
        spec = registry.PLUGINS.get(entry.implementation)
        plugin = spec.build(name, entry.args) if spec else None
        if isinstance(plugin, Strategy):
            if profile.strategy:
                raise FieldError(
                    "spec.pluginConfig",
                    f"spec.pluginConfig has two replica strategies, {profile.strategy_name} and {name}",
                )
            profile.strategy, profile.strategy_name = plugin, name
        if isinstance(plugin, GracefulMove):
            profile.move_args = plugin.args
        if isinstance(plugin, Hooks):
            profile.hooks = registry.with_hooks(profile.hooks, [plugin])
        elif isinstance(entry.args, calls.ExtenderArgs) and not (entry.args.filter_verb or entry.args.prioritize_verb):
            # The extender only binds, and there is no stage for that.
            profile.plugins[name] = self._plugin(name, entry, entry.path)
        elif not isinstance(plugin, Strategy):
            warnings.append((entry.path, f"pluginConfig entry {name} has no effect, since the plugin is not enabled"))

    def _plugin(self, name: str, entry: Entry, field: str) -> Plugin:
        implementation = entry.implementation
        field = field if implementation == name else f"{entry.path}.args.plugin"
        if spec := registry.PLUGINS.get(implementation):
            built = spec.build(name, entry.args)
            return built if isinstance(built, Plugin) else Plugin()  # the others run at no stage
        if implementation in self.installed:
            return remote.webhook(name, calls.Installed(implementation, entry.args))
        webhook = self.webhooks.get(implementation)
        if webhook is None:
            raise FieldError(field, f"plugin {implementation} does not exist")
        readable = isinstance(webhook, SchedulerPluginWebhookConfiguration)
        if problem := calls.payload_problem(webhook.spec) if readable else webhook.problem:
            raise FieldError(field, f"webhook {implementation} is not registered: {problem}")
        return remote.webhook(name, webhook.spec)
