"""Argo CD's processes, and the git repository that they deliver from."""

import shutil
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from kubeadmiral_py.sandbox import programs
from kubeadmiral_py.sandbox.argocd import isolated
from kubeadmiral_py.sandbox.argocd.manifests import NAMESPACE
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import LOOPBACK, Process, free_port, listens

VERSION = "3.4.3"
_GENERATOR_ACCOUNT = f"system:serviceaccount:{NAMESPACE}:argocd-applicationset-controller"


def installed() -> Path:
    """The directory with argocd, redis-server, kustomize and helm."""
    tools = ("redis-server", "kustomize", "kubernetes-helm 3.*")
    return programs.installed(f"argocd-{VERSION}", f"argocd-cli =={VERSION}", *tools)


def repository(content: Path, directory: Path) -> str:
    """Commit a copy of `content` to the branch main of a new repository, and return its URL."""
    shutil.copytree(content, directory)
    environment = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    git = [shutil.which("git") or "git", "-c", "user.name=sandbox", "-c", "user.email=sandbox@localhost"]
    for arguments in (["init", "--initial-branch=main"], ["add", "."], ["commit", "--message=The workloads"]):
        subprocess.run([*git, *arguments], cwd=directory, env=environment, check=True, capture_output=True)
    return directory.as_uri()


@contextmanager
def running(hub: ControlPlane, members: Sequence[ControlPlane]) -> Iterator[dict[str, Process]]:
    """Run Argo CD on Linux, and yield its processes by name. Its CRDs and settings must already be on the hub."""
    tools, home = installed(), hub.directory / "argocd"
    home.mkdir()
    git = Path(shutil.which("git") or "git").parent
    environment = [
        *("env", "-i", f"PATH={tools}:{git}:/usr/bin:/bin", f"HOME={home}", f"TMPDIR={home}"),
        *("ARGOCD_GPG_ENABLED=false", f"ARGOCD_ASK_PASS_SOCK={home}/ask.sock"),
        "ARGOCD_CLUSTER_SYNC_RETRY_TIMEOUT_DURATION=1s",
    ]
    redis_port, repo_port = free_port(), free_port()
    redis, repo_server = f"--redis={LOOPBACK}:{redis_port}", f"{LOOPBACK}:{repo_port}"
    reachable = ",".join(map(str, (redis_port, repo_port, *(plane.port for plane in (hub, *members)))))

    def argocd(part: str, *flags: str, kubeconfig: Path = hub.kubeconfig) -> list[object]:
        own = (f"KUBECONFIG={kubeconfig}", f"ARGOCD_BINARY_NAME=argocd-{part}")
        return [*environment, *own, tools / "argocd", "--logformat=text", *flags]

    with ExitStack() as stack:
        processes: dict[str, Process] = {}

        def start(name: str, command: Sequence[object], port: int | None = None) -> None:
            process = processes[name] = Process(command, home / f"{name}.log")
            stack.callback(process.kill)
            if port:
                process.wait_until(partial(listens, port))

        start("redis", [tools / "redis-server", "--bind", LOOPBACK, "--port", redis_port, "--save", ""], redis_port)
        listening = f"--address={LOOPBACK} --port={repo_port} --metrics-address={LOOPBACK} --metrics-port=0".split()
        start("repo-server", argocd("repo-server", redis, "--disable-tls", *listening), repo_port)
        common = (f"--namespace={NAMESPACE}", "--repo-server-plaintext")
        ports = {what: free_port() for what in ("metrics", "probe", "webhook")}
        addresses = (f"--{what}-addr={LOOPBACK}:{port}" for what, port in ports.items())
        flags = (*common, f"--argocd-repo-server={repo_server}", *addresses)
        account = hub.write_kubeconfig_as("generator", _GENERATOR_ACCOUNT)  # the admission policy goes by its name
        generating = argocd("applicationset-controller", *flags, kubeconfig=account)
        start("applicationset-controller", generating, ports["metrics"])
        pace = ("--app-resync=10", "--app-resync-jitter=0", "--self-heal-timeout-seconds=1")
        syncing = argocd("application-controller", *common, redis, f"--repo-server={repo_server}", *pace)
        start("application-controller", [sys.executable, "-m", isolated.__name__, reachable, *syncing])
        yield processes
