import json
import logging
from contextlib import contextmanager
from pathlib import Path

from click.testing import CliRunner

from kubeadmiral_py.cli.main import cli

EXAMPLES = Path(__file__).parents[2] / "examples"


@contextmanager
def _logging_restored():
    """A command sets up logging for its whole process, which here is also that of the tests that follow."""
    root = logging.getLogger()

    def loggers():
        return [root, *(each for each in list(root.manager.loggerDict.values()) if isinstance(each, logging.Logger))]

    handlers, levels = list(root.handlers), {logger: logger.level for logger in loggers()}
    try:
        yield
    finally:
        root.handlers = handlers
        for logger in loggers():
            if logger.level != (level := levels.get(logger, logging.NOTSET)):
                logger.setLevel(level)


@_logging_restored()
def invoke(*arguments, stdin=None):
    if isinstance(stdin, list):
        stdin = json.dumps({"apiVersion": "v1", "kind": "List", "items": stdin})
    return CliRunner().invoke(cli, [str(argument) for argument in arguments], input=stdin, catch_exceptions=False)


def ask(manifests, *arguments, now="2026-01-01T00:00:00Z"):
    """A command that only reads, on a Scene or a list: its JSON, its exit code and its table."""
    listed = list(manifests.manifests.values()) if hasattr(manifests, "manifests") else list(manifests)
    as_json, table = (invoke(*arguments, "-f", "-", "--now", now, *form, stdin=listed) for form in (["-o", "json"], []))
    assert as_json.exit_code == table.exit_code
    return json.loads(as_json.stdout or "null"), table.exit_code, table.output


def saved(path, *manifests):
    path.write_text(json.dumps(manifests))
    return path
