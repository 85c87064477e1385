"""The control plane's two processes, and the files that they need."""

import json
import secrets
import ssl
import tempfile
import urllib.error
import urllib.request
from contextlib import ExitStack
from pathlib import Path

from kubeadmiral_py.errors import Error
from kubeadmiral_py.sandbox import programs
from kubeadmiral_py.sandbox.process import LOOPBACK, Process, free_port

_DIRECT = urllib.request.ProxyHandler({})


class ControlPlane:
    """A throwaway etcd and kube-apiserver. `with` starts them, and at its end removes all that they stored."""

    def __init__(self, *server_flags: str) -> None:
        self.programs = programs.control_plane_programs()
        self._server_flags = server_flags
        self.port, self._token = free_port(), secrets.token_urlsafe()

    def __enter__(self) -> "ControlPlane":
        with ExitStack() as stack:
            self.directory = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="kubeadmiral-py-")))
            self.certificate = self.directory / "apiserver.crt"
            self.etcd_url = f"http://{LOOPBACK}:{free_port()}"
            self.etcd = self._start_etcd()
            stack.callback(self.etcd.kill)
            self.server = self._start_server()
            stack.callback(self.server.kill)
            self.wait_until_ready()
            self.kubeconfig = self.write_kubeconfig("kubeconfig")
            self._stack = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._stack.close()

    def wait_until_ready(self) -> None:
        self.etcd.wait_until(lambda: self._answers(f"{self.etcd_url}/health"))
        self.server.wait_until(lambda: self._answers(f"https://{LOOPBACK}:{self.port}/readyz", self.certificate))

    def write_kubeconfig(self, name: str, user: dict[str, object] | None = None) -> Path:
        """Write a kubeconfig for `user`, or by default for the administrator."""
        cluster = {"server": f"https://{LOOPBACK}:{self.port}", "certificate-authority": str(self.certificate)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "sandbox", "cluster": cluster}],
            "users": [{"name": "sandbox", "user": user or {"token": self._token}}],
            "contexts": [{"name": "sandbox", "context": {"cluster": "sandbox", "user": "sandbox"}}],
            "current-context": "sandbox",
        }
        (self.directory / name).write_text(json.dumps(config, indent=2))
        return self.directory / name

    def write_kubeconfig_as(self, name: str, username: str) -> Path:
        """Write a kubeconfig that has the administrator's rights under another user's name."""
        return self.write_kubeconfig(name, {"token": self._token, "as": username, "as-groups": ["system:masters"]})

    def _start_etcd(self) -> Process:
        peer_url = f"http://{LOOPBACK}:{free_port()}"
        command = [
            self.programs / "etcd",
            f"--data-dir={self.directory / 'etcd'}",
            f"--listen-client-urls={self.etcd_url}",
            f"--advertise-client-urls={self.etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            f"--quota-backend-bytes={8 * 2**30}",
        ]
        return Process(command, self.directory / "etcd.log")

    def _start_server(self) -> Process:
        key, tokens = self.directory / "service-accounts.key", self.directory / "tokens.csv"
        key.write_bytes(_signing_key())
        tokens.write_text(f"{self._token},admin,admin,system:masters\n")
        command = [
            self.programs / "kube-apiserver",
            f"--etcd-servers={self.etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self.port}",
            f"--cert-dir={self.directory}",
            f"--token-auth-file={tokens}",
            "--authorization-mode=RBAC",
            "--service-account-issuer=https://kubernetes.default.svc",
            f"--service-account-key-file={key}",
            f"--service-account-signing-key-file={key}",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--endpoint-reconciler-type=none",
            "--disable-admission-plugins=ServiceAccount",  # no controller is there to make the default accounts
            *self._server_flags,
        ]
        return Process(command, self.directory / "kube-apiserver.log")

    def _answers(self, url: str, certificate: Path | None = None) -> bool:
        try:
            context = ssl.create_default_context(cafile=certificate) if certificate else None
            if context:
                context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            opener = urllib.request.build_opener(_DIRECT, urllib.request.HTTPSHandler(context=context))
            opener.open(url, timeout=2).close()
        except urllib.error.HTTPError as refusal:
            refusal.close()
            return False
        except OSError:
            return False
        return True


def _signing_key() -> bytes:
    try:
        from cryptography.hazmat.primitives import serialization as forms
        from cryptography.hazmat.primitives.asymmetric import ec
    except ImportError:
        raise Error(programs.NEEDS_EXTRA) from None
    key = ec.generate_private_key(ec.SECP256R1())
    return key.private_bytes(forms.Encoding.PEM, forms.PrivateFormat.TraditionalOpenSSL, forms.NoEncryption())
