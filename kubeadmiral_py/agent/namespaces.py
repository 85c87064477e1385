"""The parts of a member's ResourceQuotas and LimitRanges that decide whether it admits a pod."""

from collections.abc import Mapping
from typing import Any

import msgspec

from kubeadmiral_py.api import keys, kinds, podspec
from kubeadmiral_py.api.kinds import Manifest

_LIMIT_FIELDS = ("type", "min", "max", "default", "defaultRequest", "maxLimitRequestRatio")


class _ScopeSelector(msgspec.Struct, rename="camel"):
    match_expressions: list[dict[str, Any]] = []


class _Part(msgspec.Struct, rename="camel"):
    """The spec or the status of either kind."""

    hard: dict[str, Any] = {}
    used: dict[str, Any] = {}
    scopes: list[str] = []
    scope_selector: _ScopeSelector = msgspec.field(default_factory=_ScopeSelector)
    limits: list[dict[str, Any]] = []


class _Object(msgspec.Struct):
    spec: _Part = msgspec.field(default_factory=_Part)
    status: _Part = msgspec.field(default_factory=_Part)


def read_quota(body: bytes | msgspec.Raw) -> Manifest | None:
    """Parse a ResourceQuota. None if none of its limits applies to pods."""
    quota = msgspec.json.decode(body, type=_Object)
    hard = {entry: amount for entry, amount in quota.spec.hard.items() if _binds_pods(entry)}
    scopes = [*({"scopeName": name} for name in quota.spec.scopes), *quota.spec.scope_selector.match_expressions]
    used = {entry: amount for entry, amount in quota.status.used.items() if entry in hard}
    return {"hard": hard, "used": used} | ({"scopes": scopes} if scopes else {}) if hard else None


def _binds_pods(entry: str) -> bool:
    if entry.startswith("count/") or "storageclass.storage.k8s.io/" in entry:
        return entry == "count/pods"
    return entry == keys.PODS or podspec.is_counted(entry.removeprefix("requests.").removeprefix("limits."))


def read_limit_range(body: bytes | msgspec.Raw) -> list[Manifest]:
    items = msgspec.json.decode(body, type=_Object).spec.limits
    of_pods = (item for item in items if item.get("type") in ("Container", "Pod"))
    return [{field: item[field] for field in _LIMIT_FIELDS if item.get(field)} for item in of_pods]


def by_namespace(quotas: Mapping[str, Manifest], ranges: Mapping[str, list[Manifest]]) -> dict[str, Manifest]:
    """A NodeReport's `namespaces`, from the objects by key. Those with a quota come first."""
    found: dict[str, Manifest] = {}
    for key, quota in sorted(quotas.items()):
        namespace, name = kinds.split_key(key)
        found.setdefault(namespace, {}).setdefault("quotas", []).append({"name": name, **quota})
    for key, items in sorted(ranges.items()):
        found.setdefault(kinds.split_key(key)[0], {}).setdefault("limits", []).extend(items)
    return found
