"""Profiles, built on first use and kept until they or their webhooks are edited."""

from collections.abc import Iterable, Mapping

from kubeadmiral_py.api.calls import Target
from kubeadmiral_py.api.resources.profile import ProfileSpec
from kubeadmiral_py.engine.framework.profile import Profile
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.plugins.profile_builder import DEFAULT_NAME, ProfileBuilder
from kubeadmiral_py.errors import SchedulingError


class ProfileCache:
    """A profile's identity keys other caches, and its plugins' identities key their connections."""

    def __init__(self, specs: Mapping[str, ProfileSpec | Unreadable], builder: ProfileBuilder) -> None:
        self._specs, self._builder = specs, builder
        self.built: dict[str, Profile] = {}

    def get(self, name: str) -> Profile | None:
        """None if it does not exist. Raises `SchedulingError` if it cannot be read."""
        if name not in self.built:
            spec = self._specs.get(name) if name else ProfileSpec()
            if spec is None:
                return None
            if isinstance(spec, Unreadable):
                raise SchedulingError(f"SchedulingProfile {name} cannot be read: {spec.problem}")
            self.built[name] = self._builder.build(name or DEFAULT_NAME, spec)
        return self.built[name]

    def forget(self, names: Iterable[str]) -> None:
        for name in names:
            self.built.pop(name, None)

    def remote_targets(self) -> list[Target]:
        """What the profiles in use call."""
        plugins = (plugin for profile in self.built.values() for plugin in profile.plugins.values())
        return [plugin.target for plugin in plugins if plugin.target]
