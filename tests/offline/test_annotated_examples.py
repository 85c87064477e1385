"""The examples of strategies and failover print what their opening comments say."""

import re
import shlex

import pytest
import yaml

from tests.support.command import EXAMPLES, invoke

TYPE_CONFIG = EXAMPLES / "strategies" / "statefulset-type.yaml"
FILES = sorted({*EXAMPLES.glob("strategies/*.yaml"), *EXAMPLES.glob("failover/*.yaml")} - {TYPE_CONFIG})
TRANSCRIPT = re.compile(r"^#   \$ kubeadmiral-py (.*)\n((?:#   .*\n)+)", re.MULTILINE)


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.name)
def test_an_example_prints_what_its_comment_says(path, monkeypatch):
    monkeypatch.chdir(EXAMPLES.parent)
    transcripts = TRANSCRIPT.findall(path.read_text())
    assert transcripts
    for command, shown in transcripts:
        result = invoke(*shlex.split(command))
        assert path.name in command
        assert result.exit_code == 0, result.output
        assert [line.split() for line in result.stdout.splitlines()] == [
            line.split()[1:] for line in shown.splitlines()
        ]


def test_the_type_config_is_the_one_that_the_ordinals_example_runs_on():
    assert yaml.safe_load(TYPE_CONFIG.read_text()) in yaml.safe_load_all(
        TYPE_CONFIG.with_name("ordinals.yaml").read_text()
    )
