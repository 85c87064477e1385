"""The flags that several commands share."""

import time
from collections.abc import Callable
from functools import reduce, wraps
from typing import Any

import click

from kubeadmiral_py.api import times
from kubeadmiral_py.engine import Options, Rule
from kubeadmiral_py.errors import InputError
from kubeadmiral_py.manifests.rendering import Kustomization
from kubeadmiral_py.manifests.selector import Selector
from kubeadmiral_py.remote import discovery

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def together(*decorators: Decorator) -> Decorator:
    return lambda command: reduce(lambda inner, decorator: decorator(inner), reversed(decorators), command)


def _rewriting(rewrite: Callable[[dict[str, Any]], None]) -> Decorator:
    """A decorator that lets `rewrite` edit the parsed flags before the command gets them."""

    def decorate(command: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(command)
        def rewritten(**flags: Any) -> Any:
            rewrite(flags)
            return command(**flags)

        return rewritten

    return decorate


def bundled(name: str, record: type, *flags: Decorator) -> Decorator:
    """Add the flags, and pass their values to the command as one argument: an instance of the dataclass `record`."""

    def bundle(given: dict[str, Any]) -> None:
        given[name] = record(**{field: given.pop(field) for field in record.__annotations__})

    return together(*flags, _rewriting(bundle))


def switch(name: str, help_text: str, *, default: bool = False) -> Decorator:
    """A boolean flag that, like a Go flag, can be written `--flag` or `--flag=true`."""
    return click.option(
        name, type=click.BOOL, is_flag=False, flag_value=True, default=default, metavar="[=false]", help=help_text
    )


def output(*formats: str) -> Decorator:
    return click.option(
        "-o",
        "--output",
        type=click.Choice(["table", *formats]),
        default="table",
        show_default=True,
        help="The output format.",
    )


def files(*, required: bool) -> Decorator:
    """Adds -f, -k and -R. The command gets the kustomizations among its `paths`, before the files."""
    paths = click.option(
        "-f",
        "--filename",
        "paths",
        multiple=True,
        metavar="FILE|DIR|-",
        shell_complete=click.Path().shell_complete,
        help="Manifests, in YAML or JSON. May be repeated.",
    )
    recursive = click.option("-R", "--recursive", is_flag=True, help="Read subdirectories too.")
    kustomize = click.option(
        "-k",
        "--kustomize",
        multiple=True,
        metavar="DIR",
        shell_complete=click.Path(file_okay=False).shell_complete,
        help="A kustomization, built by kustomize or kubectl.",
    )

    def merge_paths(flags: dict[str, Any]) -> None:
        flags["paths"] = (*map(Kustomization, flags.pop("kustomize")), *flags["paths"])
        if required and not flags["paths"]:
            raise click.UsageError("Missing option '-f' / '--filename', or '-k' / '--kustomize'.")

    return together(paths, kustomize, recursive, _rewriting(merge_paths))


def namespace(help_text: str, *, or_all: bool = True) -> Decorator:
    """Adds -n. With `or_all` it also adds kubectl's -A, which overrides -n."""
    named = click.option("-n", "--namespace", metavar="NS", help=help_text)
    every = click.option("-A", "--all-namespaces", is_flag=True, help="Every namespace, which is the default.")

    def choose(flags: dict[str, Any]) -> None:
        flags["namespace"] = None if flags.pop("all_namespaces", False) else flags["namespace"] or None

    return together(named, *([every] if or_all else []), _rewriting(choose))


def _selector(_: click.Context, __: click.Parameter, text: str) -> Selector:
    try:
        return Selector.parse(text)
    except InputError as error:
        raise click.BadParameter(str(error)) from None


selector = click.option(
    "-l", "--selector", default="", metavar="SELECTOR", callback=_selector, help="A label selector, as for kubectl."
)


def max_evictions(help_text: str) -> Decorator:
    return click.option(
        "--max-evictions-per-minute", type=click.IntRange(min=1), metavar="N", help=f"{help_text} Default: no limit."
    )


def _instant(_: click.Context, __: click.Parameter, text: str | None) -> float:
    try:
        return time.time() if text is None else times.parse_time(text)
    except ValueError as error:
        raise click.BadParameter(str(error)) from None


now = click.option("--now", metavar="TIME", callback=_instant, help="The time to assume, such as 2026-01-31T12:00:00Z.")
katalyst = switch("--enable-katalyst-support", "Take Katalyst's reclaimed resources into account.")
no_guard = switch("--no-guard", "Skip the guard, so that every removal is made at once, as KubeAdmiral makes it.")
triggers = click.option(
    "--triggers",
    type=click.Choice(["compact", "upstream"]),
    default="compact",
    show_default=True,
    help="The trigger record to write. KubeAdmiral's scheduler can take over only from 'upstream'.",
)
kubeconfig = together(
    click.option(
        "--kubeconfig",
        metavar="FILE",
        shell_complete=click.Path().shell_complete,
        help="Default: $KUBECONFIG, ~/.kube/config, or the pod's service account.",
    ),
    click.option("--context", metavar="NAME", help="The kubeconfig's context. Default: its current one."),
)


def engine(
    enable_katalyst_support: bool, no_guard: bool = False, triggers: str = "compact", *, sharded: bool = False
) -> Options:
    """The engine's options for these flags, with the names of the installed plugins."""
    return Options(
        katalyst=enable_katalyst_support,
        upstream_triggers=triggers == "upstream",
        installed_plugins=frozenset(discovery.entry_points()),
        guard=frozenset(() if no_guard else Rule),
        sharded=sharded,
    )
