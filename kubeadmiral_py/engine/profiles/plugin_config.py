"""A profile's `pluginConfig`: which implementation each entry names, and its arguments, checked."""

from collections.abc import Container, Set
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from pydantic import Field

from kubeadmiral_py.api.calls import ExtenderArgs
from kubeadmiral_py.api.resources.profile import PluginConfig
from kubeadmiral_py.api.schema import Model, validate
from kubeadmiral_py.engine.formats import trigger_record
from kubeadmiral_py.engine.framework.interfaces import MAX_WEIGHT
from kubeadmiral_py.engine.profiles import registry
from kubeadmiral_py.errors import FieldError, InputError

_COMMON = ("plugin", "weight")


class _Common(Model):
    plugin: str | None = None
    weight: int = Field(1, ge=0, le=MAX_WEIGHT)


@dataclass(frozen=True)
class Entry:
    """One configured plugin. Several entries may run the same implementation under different names."""

    path: str  # the path to the entry in its profile
    implementation: str
    args: Any = None  # a checked model for our plugins, and as given for others
    weight: int = 1


@dataclass
class Entries:
    """A profile's entries, with the hash that shows when they were edited and the first error among them."""

    by_name: dict[str, Entry] = field(default_factory=dict)
    hash: str = ""
    error: FieldError | None = None
    warnings: list[tuple[str, str]] = field(default_factory=list)  # each with the path to its entry


def read(listed: list[PluginConfig], installed: Set[str], others: Container[str]) -> Entries:
    """Check the entries. `others` has the names of the webhooks. An error is returned in `error`, not raised."""
    entries, counted = Entries(), []
    for place, config in enumerate(listed):
        path, args = f"spec.pluginConfig[{place}]", {} if config.args is None else config.args
        known = config.name in registry.PLUGINS or config.name in installed
        if not known and not (isinstance(args, dict) and args.keys() & _COMMON):
            # KubeAdmiral ignores `pluginConfig`, so an entry that is not meant for us must have no effect.
            if config.name not in others and (meant := _near_miss(config.name)):
                message = f"{path}.name: no plugin is called {config.name} (did you mean {meant}?)"
                entries.error = entries.error or FieldError(path, message)
            continue
        counted.append((config.name, args))
        try:
            if config.name in entries.by_name:
                raise InputError(f"{path}.name: {config.name} has two entries")
            entry = entries.by_name[config.name] = _entry(config.name, args, path, f"{path}.args")
            if isinstance(entry.args, ExtenderArgs):
                entries.warnings += [
                    (path, f"pluginConfig entry {config.name}: {each}") for each in entry.args.warnings()
                ]
        except InputError as error:
            entries.error = entries.error or FieldError(path, f"{error} (plugin {config.name})")
    entries.hash = trigger_record.short_hash(sorted(counted, key=lambda pair: pair[0])) if counted else ""
    return entries


def _near_miss(name: str) -> str | None:
    """Our plugin that this name is probably meant for. Ignoring the entry would silently drop its protection."""
    by_lower_case = {each.lower(): each for each in registry.PLUGINS}
    return next((by_lower_case[each] for each in get_close_matches(name.lower(), by_lower_case, 1, 0.8)), None)


def default_entry(name: str, enabled_at: str) -> Entry:
    """The entry for a plugin that a profile enables without configuring it."""
    try:
        return _entry(name, {}, enabled_at, f"the pluginConfig entry for {name}: args")
    except InputError as error:
        raise FieldError(enabled_at, str(error)) from None


def _entry(name: str, args: Any, entry_path: str, path: str) -> Entry:
    common = validate(_Common, args, exact=False, path=path)
    implementation, own = common.plugin or name, {k: v for k, v in args.items() if k not in _COMMON}
    if spec := registry.PLUGINS.get(implementation):
        if "weight" in args and not spec.takes_weight:
            raise InputError(f"{path}.weight: only a score plugin takes a weight")
        return Entry(entry_path, implementation, validate(spec.args, own, exact=True, path=path), common.weight)
    return Entry(entry_path, implementation, own, common.weight)
