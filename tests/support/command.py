import json
from pathlib import Path

from click.testing import CliRunner

from kubeadmiral_py.cli.main import cli

EXAMPLES = Path(__file__).parents[2] / "examples"


def invoke(*arguments, stdin=None):
    if isinstance(stdin, list):
        stdin = json.dumps({"apiVersion": "v1", "kind": "List", "items": stdin})
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)
