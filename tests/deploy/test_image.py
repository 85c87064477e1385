"""The Dockerfile's own commands, run with no container engine: a temporary directory stands for the image's /app."""

import json
import os
import re
import shutil
import sys
from pathlib import Path

import pytest

from tests.deploy.chart import ROOT, output_of, pod_of, render
from tests.deploy.process import running
from tests.support.build import TYPES, app, clusters, counts_of, policy
from tests.support.command import EXAMPLES, invoke
from tests.support.live import until

ALLOWED = {line[1:] for line in (ROOT / ".dockerignore").read_text().splitlines() if line.startswith("!")}


def stages():
    text = (ROOT / "Dockerfile").read_text().replace("\\\n", "")
    return [re.findall(r"^([A-Z]+) (.*)", stage, re.MULTILINE) for stage in re.split(r"(?m)^FROM .*", text)[1:]]


class Image:
    def __init__(self, directory):
        self.root = directory / "root"
        # The checkout must not be importable, or a file missing from the wheel would go unnoticed.
        self._environment = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
        self._environment["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.defpath}"
        self._environment["PIP_COMPILE"] = "0"  # most of the time would go on bytecode that is never loaded
        build, final = stages()
        self._follow(build)
        self._built = self.root.rename(directory / "build")
        self._follow(final)
        shutil.rmtree(self._built)
        self.entry = ["env", "-u", "PYTHONPATH", *json.loads(self.inside(dict(final)["ENTRYPOINT"]))]
        self.default_arguments = json.loads(dict(final)["CMD"])

    def inside(self, text):
        return text.replace("/app/", f"{self.root}/app/")

    def run(self, *command):
        return output_of(*command, cwd=self._directory, env=self._environment)

    def _follow(self, stage):
        self.root.mkdir()
        self._directory = self.root
        for instruction, rest in stage:
            if instruction == "WORKDIR":
                self._directory = self.root / rest.lstrip("/")
                self._directory.mkdir(parents=True)
            elif instruction == "RUN":
                self.run("sh", "-c", self.inside(rest))
            elif instruction == "COPY":
                self._copy(*rest.split())
            else:
                assert instruction in ("USER", "EXPOSE", "ENTRYPOINT", "CMD")

    def _copy(self, *words):
        *sources, target = words
        target = self.root / target[1:] if target.startswith("/") else self._directory / target
        if sources[0] == "--from=build":
            target.parent.mkdir(parents=True, exist_ok=True)
            (self._built / sources[1].lstrip("/")).rename(target)
            return
        for source in sources:
            assert source in ALLOWED
            if (ROOT / source).is_dir():
                shutil.copytree(ROOT / source, target, symlinks=True, ignore=shutil.ignore_patterns("__pycache__"))
            else:
                shutil.copy(ROOT / source, target)


@pytest.fixture(scope="module")
def image(tmp_path_factory):
    directory = tmp_path_factory.mktemp("image")
    yield Image(directory)
    shutil.rmtree(directory)


def test_the_user_is_the_charts_and_not_root():
    context = pod_of(render())["securityContext"]
    assert dict(stages()[-1])["USER"] == f"{context['runAsUser']}:{context['runAsGroup']}"
    assert context["runAsUser"] > 0


@pytest.mark.parametrize("directory", ["kubeadmiral_py/cli/example", "kubeadmiral_py/ui/static"])
def test_the_sandboxs_examples_and_the_pages_assets_are_installed(image, directory):
    (installed,) = image.root.glob(f"app/venv/lib/*/site-packages/{directory}")
    contents = {path.name: path.read_text() for path in installed.iterdir()}
    assert contents == {path.name: path.read_text() for path in (ROOT / directory).iterdir()}
    assert contents


def test_schedule_answers_as_the_checkout_does(image):
    arguments = ["schedule", "-f", EXAMPLES, "-o", "json", "--now", "2026-01-01T00:00:00Z"]
    answer = json.loads(image.run(*image.entry, *arguments))
    assert answer == json.loads(invoke(*arguments).stdout)
    assert any(counts_of(item) for item in answer["items"] if item["kind"] == "FederatedObject")


async def test_the_default_command_schedules_an_object(image, live, tmp_path):
    await live.apply(*TYPES, *clusters("ab"), policy(), app())
    async with running([*image.entry, *image.default_arguments], live.plane.kubeconfig, tmp_path / "log") as replica:
        await until(lambda: replica.get("/readyz"))
        await live.reaches({"a": 3, "b": 3})
