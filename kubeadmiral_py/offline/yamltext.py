"""YAML, read the way kubectl reads it."""

import math
import re
from collections.abc import Iterator
from typing import Any

import yaml

from kubeadmiral_py.errors import InputError
from kubeadmiral_py.offline.limits import YamlGauge

_TAG = "tag:yaml.org,2002:"


class _Loader(yaml.CSafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode) and key.tag != _TAG + "merge":
                if key.value in seen:
                    problem = f"{key.value!r} is given twice; is a --- missing?"
                    raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
                seen.add(key.value)
                key.tag = _TAG + "str"
        return super().construct_mapping(node, deep)


def _text(_: _Loader, node: yaml.Node) -> Any:
    return node.value


def _number(loader: _Loader, node: yaml.ScalarNode) -> Any:
    if ":" in node.value:  # base 60 to PyYAML, but text to kubectl
        return node.value
    number = loader.construct_yaml_int(node) if node.tag == _TAG + "int" else loader.construct_yaml_float(node)
    if isinstance(number, float) and not math.isfinite(number):
        raise yaml.MarkedYAMLError(problem=f"{node.value} is not a JSON number", problem_mark=node.start_mark)
    return int(number) if number == int(number) and abs(number) < 2**53 else number


for _name in ("timestamp", "value", "binary"):
    _Loader.add_constructor(_TAG + _name, _text)
for _name in ("int", "float"):
    _Loader.add_constructor(_TAG + _name, _number)


def load_all(data: bytes) -> Iterator[Any]:
    try:
        YamlGauge().check(data)
        yield from yaml.load_all(data, _Loader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f"line {mark.line + 1}, column {mark.column + 1}: " if mark else ""
        is_tab = mark is not None and b"\t" in b"".join(data.split(b"\n")[mark.line : mark.line + 1])
        hint = " (the line has a tab, and YAML is indented with spaces)" if is_tab else ""
        raise InputError(where + " ".join(filter(None, (error.problem, error.context))) + hint) from None
    except yaml.reader.ReaderError as error:
        raise InputError(f"byte {error.position}: {error.reason}; save the file as UTF-8") from None
    except (ValueError, KeyError) as error:
        raise InputError(f"a value does not suit its tag: {error}") from None


class _Dumper(yaml.CSafeDumper):
    """Quotes the strings that kubectl, unlike PyYAML, would read as numbers or booleans."""


_Dumper.add_implicit_resolver(
    _TAG + "float", re.compile(r"^([-+]?(\.[0-9]+|[0-9][0-9_]*\.?[0-9]*)([eE][-+]?[0-9]+)?|0o[0-7]+|[yYnN])$"), None
)


def dump(value: object) -> str:
    return yaml.dump(value, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=2**20)
