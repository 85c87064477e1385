"""The schema of a SchedulingProfile."""

from typing import Literal

from pydantic import Field

from kubeadmiral_py.api.schema import AnyJson, Count, Model, Resource, described


class PluginRef(Model):
    name: str = ""
    type: Literal["Webhook"] | None = None
    wait: Count | None = described("Ignored. A score plugin's weight goes in pluginConfig.")


# How one stage's plugins differ from the defaults.
class PluginEdits(Model):
    enabled: list[PluginRef] = described("Appended to the defaults.", [])
    disabled: list[PluginRef] = described("Removed from the defaults; * removes them all.", [])


class Plugins(Model):
    filter: PluginEdits = PluginEdits.model_construct()
    score: PluginEdits = PluginEdits.model_construct()
    select: PluginEdits = PluginEdits.model_construct()


class PluginConfig(Model):
    name: str
    args: AnyJson = None


class ProfileSpec(Model):
    plugins: Plugins = Plugins.model_construct()
    plugin_config: list[PluginConfig] = Field([], description="Arguments, by plugin name.")

    def names(self, plugin: str) -> bool:
        """Whether the profile enables this plugin, or refers to it in another plugin's arguments."""
        stages = (self.plugins.filter, self.plugins.score, self.plugins.select)
        return any(ref.name == plugin for edits in stages for ref in edits.enabled) or any(
            isinstance(entry.args, dict) and entry.args.get("plugin") == plugin for entry in self.plugin_config
        )


class SchedulingProfile(Resource):
    """Chooses and configures the plugins for the policies that name it."""

    spec: ProfileSpec
