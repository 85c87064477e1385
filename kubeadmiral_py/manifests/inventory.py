"""Loading manifests into a world, with the defaults that the API server and federate controller would add."""

from collections import Counter
from collections.abc import Iterable, Iterator
from difflib import get_close_matches
from functools import lru_cache
from typing import Any

import msgspec

from kubeadmiral_py.api import kinds, placements, podspec
from kubeadmiral_py.api.cluster import Cluster
from kubeadmiral_py.api.kinds import Kind, Manifest, TypeId
from kubeadmiral_py.api.mergepatch import merge, without_nulls
from kubeadmiral_py.engine import FederatedObject, Options, TypeConfig, Unreadable, World, bookkeeping_role, parsing
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.manifests import rendering, stock, wrapping
from kubeadmiral_py.manifests.census import Identity, Repeats, identity
from kubeadmiral_py.manifests.files import Document
from kubeadmiral_py.manifests.findings import Finding, Where

# Every placement depends on these kinds, so a command stops if one of their objects is unreadable.
_FLEET_WIDE = (kinds.CLUSTER, kinds.TYPE_CONFIG, kinds.CONFIG_MAP)
_BRIDGE_KINDS = (kinds.PLACEMENT.name, kinds.WORKLOAD_REPORT.name, kinds.DELETION_PERMIT.name)
_BY_LOWER_NAME = {kind.name.lower(): kind for kind in (*kinds.CUSTOM_KINDS, *kinds.OPTIONAL_KINDS)}
_ERRORS_SHOWN = 20
_LONGEST_PREFIX = 58  # the API server cuts a generateName to this


class Inventory:
    """A command's input: the engine's world, each object's manifest and file, and the findings about them."""

    BUILT_IN = "built-in"
    CONTROL_PLANE = "control plane"

    def __init__(self, options: Options) -> None:
        self.world = World(options)
        self.namespace = "default"  # assumed for a name that the user gives without a namespace
        self.findings: list[Finding] = []
        self.incomplete: set[Kind] = set()  # the fleet-wide kinds that had an unreadable object
        self.unread: dict[Kind, str] = {}  # the optional kinds that a control plane refused, and why
        self.forbidden: set[Kind] = set()  # the kinds in `unread` that were refused by RBAC, so may have objects
        self.skipped: list[str] = []  # warnings about kinds that could not be listed
        self.origins: dict[tuple[Kind, str], str] = {}
        self.unlabelled: Counter[str] = Counter()  # the plain objects without a policy label, by kind
        self.plain: dict[Identity, TypeId] = {}  # the unlabelled objects themselves; some are followers
        self._generated: Counter[str] = Counter()  # how many names each generateName has produced
        self.encoded: dict[tuple[Kind, str], bytes] = {}
        self._wrapped: dict[str, Where] = {}
        self._uses_stock_types = False

    @property
    def errors(self) -> list[str]:
        """The errors as text. An error stops only the objects that depend on the faulty object."""
        return [str(finding) for finding in self.findings if finding.level == "error"]

    @property
    def notes(self) -> list[str]:
        return [*self.skipped, *(str(finding) for finding in self.findings if finding.level == "warning")]

    def where(self, kind: Kind, key: str) -> Where:
        """The file, kind and name to report for an object. A wrapped workload is reported as the user wrote it."""
        wrapped = self._wrapped.get(key) if kind in kinds.OBJECTS else None
        return wrapped or Where(self.origins[kind, key], kind.name, key)

    def is_wrapped(self, key: str) -> bool:
        """Whether a federated object was given as a plain workload."""
        return key in self._wrapped

    def add(self, documents: Iterable[Document], *, lenient: bool = False) -> None:
        """Read documents into the world. Unless `lenient`, an unreadable fleet-wide object raises.

        A later object replaces an earlier one of the same name, as with `kubectl apply`.
        """
        plain, repeats, order = [], Repeats(), []
        for origin, given in documents:
            kind, manifest = None, self._named(given)
            try:
                kind = _kind_of(manifest)
                # Member clusters need these kinds too, so one may also be scheduled as a workload.
                is_workload = kind in (None, kinds.PRIORITY_CLASS, kinds.CLAIM_TEMPLATE) and wrapping.is_workload(
                    manifest
                )
                if repeated := repeats.check(origin, manifest, is_read=is_workload or kind is not None):
                    self.findings.append(repeated)
                if kind:
                    key = self._add(origin, kind, manifest)
                    if kind in kinds.OBJECTS:
                        order.append(key)
                elif rendering.is_kustomization(manifest):
                    self.findings.append(Where.of(origin, manifest).warning("", rendering.NOT_APPLIED))
                elif not wrapping.is_labelled(manifest) and wrapping.type_of(manifest) != placements.TYPE:
                    self.unlabelled[manifest["kind"]] += 1
                    if found := identity(manifest):
                        self.plain[found] = wrapping.type_of(manifest)
                if is_workload:
                    plain.append((len(order), origin, _encode(manifest)))
                    order.append("")  # a placeholder for the workload's federated object
            except InputError as error:
                self._report(origin, manifest, error)
                if kind is not None and kind in _FLEET_WIDE:
                    self.incomplete.add(kind)
        if self.incomplete and not lenient:
            raise InputError(*self.errors[:_ERRORS_SHOWN])
        self._complete(plain, order)

    def manifest(self, kind: Kind, key: str) -> Manifest:
        decoded: Manifest = msgspec.json.decode(self.encoded[kind, key])
        return decoded

    def manifests(self) -> Iterator[tuple[Kind, Manifest]]:
        return ((kind, self.manifest(kind, key)) for kind, key in self.encoded)

    def keep(self, origin: str, kind: Kind, manifest: Manifest, value: Any) -> str:
        """Store a manifest with its parsed `value`, and return its key."""
        key = kinds.key_of(manifest)
        self.keep_encoded(origin, kind, key, _encode(manifest), value)
        return key

    def keep_encoded(self, origin: str, kind: Kind, key: str, encoded: bytes, value: Any) -> None:
        self.world.put(kind, key, value)
        self.origins[kind, key] = origin
        self.encoded[kind, key] = encoded

    def restart_names(self) -> None:
        """Restart the numbering of generated names, so that reading the same input again gives the same names."""
        self._generated.clear()

    def _named(self, manifest: Manifest) -> Manifest:
        """Give a `generateName` its suffix. A serial number keeps the output the same from run to run."""
        name, prefix = (podspec.dig(manifest, ("metadata", field)) for field in ("name", "generateName"))
        if name not in (None, "") or not (prefix and isinstance(prefix, str)):
            return manifest
        prefix = prefix[:_LONGEST_PREFIX]
        self._generated[prefix] += 1
        return manifest | {"metadata": manifest["metadata"] | {"name": f"{prefix}{self._generated[prefix]:05}"}}

    def _add(self, origin: str, kind: Kind, manifest: Manifest) -> str:
        manifest = _as_stored(kind, manifest)
        try:
            return self.keep(origin, kind, manifest, parsing.parse(kind, manifest, from_file=True))
        except InputError as error:
            key = self.keep(origin, kind, manifest, Unreadable(str(error))) if kind not in _FLEET_WIDE else ""
            if kind not in kinds.OBJECTS:
                raise
            return key

    def _report(self, origin: str, manifest: Manifest, error: InputError) -> None:
        self.findings += Where.of(origin, manifest).errors(str(error))

    def _complete(self, plain: list[tuple[int, str, bytes]], order: list[str]) -> None:
        """Add what the input leaves out: wrappers for plain workloads, and stock type configs if it has none."""
        if not self.world.type_configs and kinds.TYPE_CONFIG not in self.incomplete:
            self._uses_stock_types = True
        self._wrap_all(plain, order)
        if self._uses_stock_types:
            for obj in filter(None, map(self.world.object, self.world.objects)):
                self._assume_type_config(obj)

    def _wrap_all(self, plain: list[tuple[int, str, bytes]], order: list[str]) -> None:
        """Wrap each plain workload in a federated object, at the place in `order` that was held for it."""
        if not plain:
            return
        objects = filter(None, map(self.world.object, self.world.objects))
        wrappers = {(obj.template.type_id, obj.template.key): (obj.kind, obj.key) for obj in objects}
        for place, origin, encoded in plain:
            workload = msgspec.json.decode(encoded)
            type_id = wrapping.type_of(workload)
            try:
                wrapper = self._wrap(workload, type_id)
                if existing := wrappers.get((type_id, kinds.key_of(wrapper["spec"]["template"]))):
                    wrapper = wrapping.rewrap(self.manifest(*existing), wrapper)
                order[place] = self._add(origin, kinds.BY_NAME[wrapper["kind"]], wrapper)
                self._wrapped[order[place]] = Where.of(origin, workload)
            except InputError as error:
                self._report(origin, workload, error)
        # Objects are scheduled in input order. Restore that order, since the wrappers were added last.
        for key in filter(None, order):
            self.world.objects[key] = self.world.objects.pop(key)

    def _wrap(self, workload: Manifest, type_id: TypeId) -> Manifest:
        config = self._type_config(type_id)
        if type_id != placements.TYPE:
            return wrapping.wrap(workload, config)
        if not self.world.type_config(type_id):  # on a control plane, the `argocd` command creates it
            self.keep(self.BUILT_IN, kinds.TYPE_CONFIG, placements.type_config(), config)
        placement = _as_stored(kinds.PLACEMENT, workload)
        placements.workload(placement, from_file=True)  # validate it before its status is read
        return wrapping.wrap_placement(placement, config, placements.decisions(placement))

    def _type_config(self, type_id: TypeId) -> TypeConfig:
        """The type config from which a wrapper gets its name. It is guessed if the input has none."""
        return self.world.type_config(type_id) or _guess(type_id)

    def _assume_type_config(self, obj: FederatedObject) -> None:
        """Add the stock type config for the object, or a guess and a warning. A misspelt type gets none."""
        type_id = obj.template.type_id
        if self.world.type_config(type_id) or stock.meant(type_id):
            return
        manifest, config = stock.type_config(type_id), _guess(type_id)
        if config.name in self.world.type_configs:  # another version of the same type
            manifest["metadata"]["name"] += "." + manifest["spec"]["sourceType"]["version"]
        self.keep(self.BUILT_IN, kinds.TYPE_CONFIG, manifest, config)
        if type_id not in stock.TYPES:
            field = "kind" if obj.key in self._wrapped else "spec.template.kind"
            self.findings.append(self.where(obj.kind, obj.key).warning(field, stock.missing_text(type_id)))


@lru_cache(maxsize=1024)
def _guess(type_id: TypeId) -> TypeConfig:
    config: TypeConfig = parsing.parse(kinds.TYPE_CONFIG, stock.type_config(type_id), from_file=True)
    return config


def read_cluster(manifest: Manifest) -> Cluster:
    """Parse one FederatedCluster by the rules for a file, without adding it to an inventory."""
    if _kind_of(manifest) is not kinds.CLUSTER:
        raise InputError(f"kind: should be {kinds.CLUSTER.name}, not {manifest['kind']!r:.80}")
    return Cluster.of(_as_stored(kinds.CLUSTER, manifest), from_file=True)


def _encode(manifest: Manifest) -> bytes:
    try:
        return msgspec.json.encode(manifest)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"cannot be written as JSON: {error}") from None


def _kind_of(manifest: Manifest) -> Kind | None:
    name, api_version = manifest["kind"], manifest["apiVersion"]
    if name in kinds.BY_NAME:
        kind = kinds.BY_NAME[name]
        if api_version != kind.api_version:
            raise InputError(f"apiVersion: should be {kind.api_version}, not {api_version!r}")
        return kind
    if (api_version, name) == (kinds.PRIORITY_CLASS.api_version, kinds.PRIORITY_CLASS.name):
        return kinds.PRIORITY_CLASS
    if name == kinds.CLAIM_TEMPLATE.name and api_version.startswith("resource.k8s.io/"):
        return kinds.CLAIM_TEMPLATE
    if name in _BRIDGE_KINDS:  # other projects have kinds of these names
        if api_version != kinds.OUR_API_VERSION and "kubeadmiral.io/" in api_version:
            raise InputError(f"apiVersion: should be {kinds.OUR_API_VERSION}, not {api_version!r}")
        return None
    if api_version in (kinds.API_VERSION, kinds.OUR_API_VERSION):
        if close := get_close_matches(name.lower(), _BY_LOWER_NAME, 1, 0.85):
            raise InputError(f"kind: unknown (did you mean {_BY_LOWER_NAME[close[0]].name}?)")
        if api_version == kinds.OUR_API_VERSION:  # KubeAdmiral's group has kinds that are not the scheduler's
            raise InputError(f"kind: unknown in {api_version}")
    return kinds.CONFIG_MAP if name == kinds.CONFIG_MAP.name and bookkeeping_role(manifest) else None


def _as_stored(kind: Kind, manifest: Manifest) -> Manifest:
    """Default the namespace and drop nulls, as the API server does. A workload's template keeps its nulls."""
    name, namespace = (podspec.dig(manifest, ("metadata", field)) for field in ("name", "namespace"))
    namespace = (namespace or "default") if kind.namespaced else None
    for field, text in (("name", name), ("namespace", namespace or "default")):
        if not isinstance(text, str) or not text or "/" in text:
            raise InputError(f"metadata.{field}: " + ("required" if text is None else f"{text!r:.80} is not a name"))
    has_nulls = kind not in kinds.OBJECTS and b"null" in _encode(manifest)  # which is far quicker than a copy
    stored: Manifest = without_nulls(manifest) if has_nulls else manifest
    return stored | {"metadata": merge({}, stored["metadata"] | {"namespace": namespace})}
