"""Running a kubeconfig's exec plugin, by the ExecCredential protocol."""

import os
import subprocess
from datetime import datetime
from typing import Annotated, Any

import msgspec

from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube.kubeconfig_files import Cluster, Exec

_EXTENSION = "client.authentication.k8s.io/exec"
_TIME_LIMIT = 300  # long enough for a person to log in through a browser


class Answer(msgspec.Struct, rename="camel"):
    """The status of an ExecCredential."""

    token: str | None = None
    client_certificate_data: str | None = None
    client_key_data: str | None = None
    expiration_timestamp: Annotated[datetime, msgspec.Meta(tz=True)] | None = None


class _Credential(msgspec.Struct, rename="camel"):
    """What a plugin prints."""

    api_version: str
    kind: str
    status: Answer


def run(plugin: Exec, cluster: Cluster, authority: bytes) -> Answer:
    """The plugin's credentials. `authority` is the PEM that vouches for the cluster's server."""
    if not (plugin.command and plugin.api_version):
        raise Error("exec needs both command and apiVersion")
    if plugin.interactive_mode not in ("", "Never", "IfAvailable", "Always"):
        raise Error("exec's interactiveMode must be Never, IfAvailable or Always")
    interactive = plugin.interactive_mode != "Never" and os.isatty(0)
    if plugin.interactive_mode == "Always" and not interactive:
        raise _failed(plugin, "has interactiveMode Always, and standard input is not a terminal")
    spec: dict[str, Any] = {"interactive": interactive}
    if plugin.provide_cluster_info:
        spec["cluster"] = _cluster_info(cluster, authority)
    request = {"apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": spec}
    printed = _output(plugin, msgspec.json.encode(request).decode(), interactive)
    try:
        credential = msgspec.json.decode(printed, type=_Credential)
    except ValueError as error:
        raise _failed(plugin, f"printed no ExecCredential ({error})") from None
    if (credential.api_version, credential.kind) != (plugin.api_version, "ExecCredential"):
        raise _failed(plugin, f"printed no ExecCredential of {plugin.api_version}")
    if not ((credential.status.token or "").strip() or credential.status.client_certificate_data):
        raise _failed(plugin, "printed neither a token nor a certificate")
    return credential.status


def _output(plugin: Exec, request: str, interactive: bool) -> bytes:
    """The plugin's standard error is ours, since that is where it tells a person how to log in."""
    variables = {variable.name: variable.value for variable in plugin.env}
    try:
        return subprocess.check_output(
            [plugin.command, *plugin.args],
            env={**os.environ, **variables, "KUBERNETES_EXEC_INFO": request},
            stdin=None if interactive else subprocess.DEVNULL,
            timeout=_TIME_LIMIT,
        )
    # These errors' own messages list the arguments, which may hold a secret.
    except subprocess.CalledProcessError as error:
        raise _failed(plugin, f"exited with {error.returncode}") from None
    except subprocess.TimeoutExpired:
        raise _failed(plugin, f"did not finish within {_TIME_LIMIT}s") from None
    except FileNotFoundError:
        raise _failed(plugin, " ".join(["is not installed.", *plugin.install_hint.split()])) from None
    except OSError as error:
        raise _failed(plugin, f"cannot be run ({error.strerror})") from None
    except ValueError:
        raise _failed(plugin, "cannot be run with these args and env") from None


def _cluster_info(cluster: Cluster, authority: bytes) -> dict[str, Any]:
    fields = {
        "server": cluster.server,
        "tls-server-name": cluster.tls_server_name,
        "insecure-skip-tls-verify": cluster.insecure_skip_tls_verify,
        "certificate-authority-data": authority,
        "proxy-url": cluster.proxy_url,
        "disable-compression": cluster.disable_compression,
    }
    config = next((each.extension for each in cluster.extensions if each.name == _EXTENSION), None)
    return {name: value for name, value in fields.items() if value} | {"config": config}


def _failed(plugin: Exec, problem: str) -> Error:
    return Error(f"the exec plugin gave no credentials: {plugin.command} {problem}")
