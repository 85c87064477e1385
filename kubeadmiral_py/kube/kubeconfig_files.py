"""Kubeconfig files: their fields, and how kubectl merges several into one."""

import os
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import msgspec
import yaml

from kubeadmiral_py.errors import Error


class Extension(msgspec.Struct):
    """Settings that a cluster entry carries for another program."""

    name: str = ""
    extension: Any = None


class Cluster(msgspec.Struct, rename="kebab"):
    """Where an API server is, and how to recognise it."""

    server: str = ""
    tls_server_name: str = ""
    insecure_skip_tls_verify: bool = False
    certificate_authority: str = ""
    certificate_authority_data: str = ""
    proxy_url: str = ""
    disable_compression: bool = False
    extensions: tuple[Extension, ...] = ()


class Variable(msgspec.Struct):
    """An environment variable for an exec plugin."""

    name: str = ""
    value: str = ""


class Exec(msgspec.Struct, rename="camel"):
    """A program that prints credentials."""

    command: str = ""
    api_version: str = ""
    args: tuple[str, ...] = ()
    env: tuple[Variable, ...] = ()
    install_hint: str = ""
    provide_cluster_info: bool = False
    interactive_mode: str = ""


class AuthProvider(msgspec.Struct):
    """What exec plugins replaced: a way to log in that is built into kubectl."""

    name: str = ""
    config: dict[str, str] = {}


class User(msgspec.Struct, rename="kebab"):
    """Credentials, and whom to impersonate with them."""

    token: str = ""
    token_file: str = msgspec.field(default="", name="tokenFile")
    client_certificate: str = ""
    client_certificate_data: str = ""
    client_key: str = ""
    client_key_data: str = ""
    username: str = ""
    password: str = ""
    exec: Exec | None = None
    auth_provider: AuthProvider | None = None
    as_user: str = msgspec.field(default="", name="as")
    as_uid: str = ""
    as_groups: tuple[str, ...] = ()
    as_user_extra: dict[str, tuple[str, ...]] = {}


class Context(msgspec.Struct):
    """The names of a cluster and a user, and a default namespace."""

    cluster: str = ""
    user: str = ""
    namespace: str = ""


class _Entry(msgspec.Struct):
    """An item of `clusters`, `users` or `contexts`. Each list uses one field besides the name."""

    name: str = ""
    cluster: Cluster = msgspec.field(default_factory=Cluster)
    user: User = msgspec.field(default_factory=User)
    context: Context = msgspec.field(default_factory=Context)


class _File(msgspec.Struct, rename="kebab"):
    """One kubeconfig, as it is written."""

    kind: str = "Config"
    current_context: str = ""
    clusters: tuple[_Entry, ...] = ()
    users: tuple[_Entry, ...] = ()
    contexts: tuple[_Entry, ...] = ()


class Origin(NamedTuple):
    """The file that a user's entry came from, and its name there."""

    path: Path
    user: str


@dataclass(repr=False)
class Merged:
    """The entries of several kubeconfigs by name, with their paths made absolute."""

    current_context: str = ""
    clusters: dict[str, Cluster] = field(default_factory=dict)
    users: dict[str, User] = field(default_factory=dict)
    contexts: dict[str, Context] = field(default_factory=dict)
    origins: dict[str, Origin] = field(default_factory=dict)  # of the users


def merge(paths: Iterable[Path]) -> Merged:
    """The first file to set the current context, or to have an entry of some name, wins. Missing files are skipped."""
    merged = Merged()
    for path in paths:
        file = _read(path)
        merged.current_context = merged.current_context or file.current_context
        for entry in file.clusters:
            entry.cluster.certificate_authority = _beside(path, entry.cluster.certificate_authority)
            merged.clusters.setdefault(entry.name, entry.cluster)
        for entry in file.users:
            _resolve_paths(path, entry.user)
            merged.users.setdefault(entry.name, entry.user)
            merged.origins.setdefault(entry.name, Origin(path.absolute(), entry.name))
        for entry in file.contexts:
            merged.contexts.setdefault(entry.name, entry.context)
    return merged


def update_auth_provider(origin: Origin, changes: dict[str, str]) -> None:
    """Change a user's auth-provider config. Like kubectl, it writes in place, under a lock file, and drops comments."""
    path, lock = origin.path, Path(f"{origin.path}.lock")
    try:
        lock.touch(exist_ok=False)
        try:
            document = _document(path)
            entry = next(each for each in document["users"] if each.get("name") == origin.user)
            entry["user"]["auth-provider"]["config"].update(changes)
            path.write_bytes(yaml.dump(document, Dumper=_Dumper, sort_keys=False, encoding="utf-8"))
        finally:
            lock.unlink()
    except OSError as error:
        raise Error(f"{error.filename or path} cannot be written: {error.strerror}") from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError, AttributeError, StopIteration):
        raise Error(f"kubeconfig {path} has changed since it was read") from None


def _resolve_paths(path: Path, user: User) -> None:
    user.token_file = _beside(path, user.token_file)
    user.client_certificate = _beside(path, user.client_certificate)
    user.client_key = _beside(path, user.client_key)
    if user.exec and os.sep in user.exec.command:  # a bare name is looked up in PATH
        user.exec.command = _beside(path, user.exec.command)


def _beside(kubeconfig: Path, named: str) -> str:
    """Like kubectl, it follows no symbolic link: a mounted Secret's files are links."""
    return named and os.path.normpath(kubeconfig.absolute().parent / named)


class _Loader(yaml.CSafeLoader):
    """Leaves a name such as 2026-01-31 a string."""


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


class _Dumper(yaml.SafeDumper):
    """Also quotes the strings that only kubectl would take for a boolean or a number, such as y and 1e3."""


_Dumper.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"[yYnN]$|[-+.\d]"), None)


def _document(path: Path) -> Any:
    return next(yaml.load_all(path.read_bytes(), _Loader), None)


def _read(path: Path) -> _File:
    try:
        file = msgspec.convert(_without_nulls(_document(path) or {}), _File)
    except FileNotFoundError:
        return _File()
    except OSError as error:
        raise Error(f"kubeconfig {path} cannot be read: {error.strerror}") from None
    except msgspec.ValidationError as error:
        raise Error(f"kubeconfig {path} is not valid: {error}") from None
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # The parser's own message can quote the text that it stopped at, which may be a token.
        mark = getattr(error, "problem_mark", None)
        where = f" at line {mark.line + 1}" if mark else ""
        raise Error(f"kubeconfig {path} is not valid YAML{where}") from None
    if file.kind not in ("", "Config"):
        raise Error(f"kubeconfig {path} has kind {file.kind}, not Config")
    for entries, what in ((file.clusters, "clusters"), (file.users, "users"), (file.contexts, "contexts")):
        names = [entry.name for entry in entries]
        if repeated := [name for name in names if names.count(name) > 1]:
            raise Error(f"kubeconfig {path} has two {what} named {repeated[0]}")
    return file


def _without_nulls(value: Any) -> Any:
    """kubectl writes null for an empty list, and reads null as unset."""
    if isinstance(value, dict):
        return {key: _without_nulls(inner) for key, inner in value.items() if inner is not None}
    return [_without_nulls(inner) for inner in value] if isinstance(value, list) else value
