"""Turning commands, Python objects and JSON into facts for the record."""

import dataclasses
import inspect
import json
import re

import click
from pydantic import BaseModel

from tests.surface.compare import requires

_PROTOCOLS = {"__enter__", "__exit__", "__iter__", "__len__", "__contains__", "__getitem__", "__call__"}


def of_command(name, command):
    yield f"{name} is a command"
    parameters = command.get_params(click.Context(command, help_option_names=["-h", "--help"]))
    yield requires(name, [max(each.opts, key=len) for each in parameters if each.required])
    for position, argument in enumerate(each for each in parameters if isinstance(each, click.Argument)):
        yield f"{name} has argument {position + 1}, of type {argument.type.name}"
    for option in parameters:
        if isinstance(option, click.Option):
            yield from (f"{name} {max(option.opts, key=len)} {fact}" for fact in _of_option(command, option))


def _of_option(command, option):
    yield from (f"is spelt {spelling}" for spelling in (*option.opts, *option.secondary_opts))
    yield f"defaults to {option.to_info_dict()['default']!r}"
    if option.multiple:
        yield "may be repeated"
    if option.envvar:
        yield f"is read from ${option.envvar}"
    if option.is_flag or option.count:
        yield "needs no value"
        return
    if _parses_alone(command, option):
        yield "needs no value"
    yield f"takes a value of type {option.type.name.removesuffix(' range')}"
    yield from (f"may be {choice}" for choice in getattr(option.type, "choices", ()))


def _parses_alone(command, option):
    try:
        command.make_parser(click.Context(command)).parse_args([option.opts[0]])
    except click.BadOptionUsage:
        return False
    return True


def of_module(module):
    for name in module.__all__:
        exported, path = getattr(module, name), f"{module.__name__.removeprefix('kubeadmiral_py.')}.{name}"
        yield f"{path} is exported"
        if inspect.isclass(exported):
            yield from _of_class(path, exported, module)
        elif callable(exported):
            yield from _of_function(path, exported)


def _is_ours(cls):
    return cls.__module__.startswith("kubeadmiral_py")


def _of_class(path, cls, module):
    for base in cls.__mro__[1:-1]:
        if not _is_ours(base) or base.__name__ in module.__all__:
            yield f"{path} is a subclass of {base.__name__}"
    if issubclass(cls, BaseModel):
        yield from (f"{path}.{name} is an attribute" for name in cls.model_fields)
        yield from of_schema(f"{path} as JSON", cls.model_json_schema())
    elif inspect.isfunction(cls.__init__):
        yield from _of_function(path, cls)
    if dataclasses.is_dataclass(cls):
        public = [field for field in dataclasses.fields(cls) if not field.name.startswith("_")]
        yield from (f"{path}.{field.name} is an attribute" for field in public)
    for name in {name for base in filter(_is_ours, cls.__mro__) for name in vars(base)}:
        if name in _PROTOCOLS or not name.startswith(("_", "model_")):
            member = getattr(cls, name)
            if inspect.isroutine(member) and callable(member):
                yield from _of_function(f"{path}.{name}", member)
            else:
                yield f"{path}.{name} is an attribute"


def _of_function(path, function):
    signature = inspect.signature(function)
    parameters = [each for each in signature.parameters.values() if each.name != "self"]
    named = [each for each in parameters if each.kind not in (each.VAR_POSITIONAL, each.VAR_KEYWORD)]
    yield f"{path}() is {'awaited' if inspect.iscoroutinefunction(function) else 'called'}"
    yield requires(f"{path}()", [each.name for each in named if each.default is each.empty])
    if not inspect.isclass(function) and signature.return_annotation is not signature.empty:
        returned = inspect.formatannotation(signature.return_annotation).replace("'", "")
        yield f"{path}() returns " + re.sub(r"(\w+\.)+", "", returned)  # a class may move between modules
    for position, each in enumerate(parameters, 1):
        if each not in named:
            yield f"{path}() takes {each.kind.description} arguments"
            continue
        if each.kind is not each.KEYWORD_ONLY:
            yield f"{path}() takes {each.name} at position {position}"
        if each.kind is not each.POSITIONAL_ONLY:
            yield f"{path}() takes {each.name} by keyword"
        if each.default is not each.empty:
            yield f"{path}() has the default {each.name}={each.default!r}"


def of_schema(path, schema, root=None):
    """The fields, types, choices and defaults of a JSON Schema."""
    root = root or schema
    if "$ref" in schema:
        _, section, name = schema["$ref"].split("/")
        yield from of_schema(path, root[section][name], root)
    for alternative in (*schema.get("anyOf", ()), *schema.get("oneOf", ())):
        yield from of_schema(path, alternative, root)
    types = schema.get("type", [])
    yield from (f"{path} may be of type {each}" for each in ([types] if isinstance(types, str) else types))
    yield from (f"{path} may be {json.dumps(each)}" for each in schema.get("enum", ()))
    if "default" in schema:
        yield f"{path} defaults to {json.dumps(schema['default'])}"
    if "properties" in schema:
        yield requires(path, schema.get("required", ()))
    for name, field in schema.get("properties", {}).items():
        yield f"{path}.{name} exists"
        yield from of_schema(f"{path}.{name}", field, root)
    if "items" in schema:
        yield from of_schema(f"{path}[]", schema["items"], root)


def leaves(value, path=""):
    """The path and value of everything in a JSON document that holds nothing further."""
    if isinstance(value, dict) and value:
        for key, inner in value.items():
            yield from leaves(inner, f"{path}.{key}")
    elif isinstance(value, list) and value:
        for inner in value:
            yield from leaves(inner, f"{path}[]")
    else:
        yield path, value


def of_json(value, cluster_names, path=""):
    """Each key with its type, but no value and no cluster's name: a corrected answer is no break."""
    if path:
        yield f"{path} is {type(value).__name__}"
    if isinstance(value, dict):
        for key, inner in value.items():
            if key != "template":  # it is the user's, and is only passed on
                yield from of_json(inner, cluster_names, f"{path}.{'<cluster>' if key in cluster_names else key}")
    elif isinstance(value, list):
        for inner in value:
            yield from of_json(inner, cluster_names, f"{path}[]")
