"""A real `kubeadmiral-py run` process."""

import json
import signal
import sys
from pathlib import Path

import aiohttp
from prometheus_client.parser import text_string_to_metric_families

from kubeadmiral_py.sandbox.process import LOOPBACK, Process, free_port
from tests.support.live import until

LEASE_SECONDS = 3
SHORT_TIMES = (f"--leader-elect-lease-seconds={LEASE_SECONDS}", "--watch-timeout-seconds=2")
_COMMAND = Path(sys.executable).with_name("kubeadmiral-py")


class Replica(Process):
    def __init__(self, plane, *flags):
        """Later flags override the defaults."""
        self.port = free_port()
        defaults = [f"--kubeconfig={plane.kubeconfig}", f"--port={self.port}", f"--prometheus-port={self.port}"]
        log = plane.directory / f"controller-{self.port}.log"
        log.unlink(missing_ok=True)
        super().__init__([_COMMAND, "run", *defaults, "--log-format=json", *flags], log)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def output(self):
        return self.log.read_text()

    @property
    def records(self):
        return [json.loads(line) for line in self.output.splitlines()]

    async def get(self, path, port=None):
        """The status and the text. The status is 0 if nothing listens."""
        assert self.child.poll() is None, f"the controller has exited:\n{self.output[-3000:]}"
        try:
            async with aiohttp.request("GET", f"http://{LOOPBACK}:{port or self.port}{path}") as response:
                return response.status, await response.text()
        except aiohttp.ClientConnectionError:
            return 0, ""

    async def answers(self, path, status=200):
        async def matches():
            return (await self.get(path))[0] == status

        await until(matches, 60)

    async def metric(self, name, **labels):
        """The sum over the series that have these labels."""
        name = name if name.startswith("process_") else f"kubeadmiral_py_{name}"
        lines = [line for line in (await self.get("/metrics"))[1].splitlines() if line.startswith(name)]
        samples = (sample for family in text_string_to_metric_families("\n".join(lines)) for sample in family.samples)
        return sum(each.value for each in samples if each.name == name and labels.items() <= each.labels.items())

    async def shows(self, name, value):
        async def matches():
            return await self.metric(name) == value

        await until(matches, 60)

    async def exit_code(self):
        await until(lambda: self.child.poll() is not None, 60)
        return self.child.returncode

    async def terminate(self):
        self.child.send_signal(signal.SIGTERM)
        return await self.exit_code()
