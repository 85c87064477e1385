"""Reading a kubeconfig, or a pod's service account. This is the one home of the `kubernetes` library."""

import os
import ssl
from dataclasses import dataclass, field
from functools import lru_cache
from pathlib import Path
from typing import Any

from kubeadmiral_py.errors import Error


@dataclass(frozen=True)
class Access:
    """All that a request needs to reach the API server and authenticate."""

    server: str
    tls: ssl.SSLContext
    authorization: str | None = field(default=None, repr=False)
    server_name: str | None = None
    proxy: str | None = field(default=None, repr=False)
    from_plugin: bool = False
    expires: float | None = None


def load(kubeconfig: str | None, master: str | None = None, context: str | None = None) -> Access:
    """Read the address and credentials from the first source that is set.

    The given file; else KUBECONFIG; else the pod's service account; else ~/.kube/config.
    """
    from kubernetes import client, config

    path = kubeconfig or os.environ.get("KUBECONFIG")
    in_cluster = not path and not context and "KUBERNETES_SERVICE_HOST" in os.environ
    path = path or str(Path("~/.kube/config").expanduser())
    source = "the pod's service account" if in_cluster else f"kubeconfig {path}"
    settings, loader = client.Configuration(), None
    settings.proxy = None
    try:
        if in_cluster:
            config.load_incluster_config(settings, try_refresh_token=False)
        elif any(Path(part).expanduser().exists() for part in path.split(os.pathsep)):
            loader = config.kube_config.KubeConfigLoader(config.kube_config.KubeConfigMerger(path).config, context)
            loader.load_and_set(settings)
        elif kubeconfig or not master:
            raise Error(f"{source} does not exist")
        return _access(settings, loader, master, source)
    except (config.ConfigException, OSError) as error:
        raise Error(f"{source} cannot be used: {_without_entries(str(error), path)}") from None
    except Error:
        raise
    except Exception as error:
        # A parser's message quotes the line that it stopped at, which may hold a token.
        raise Error(f"{source} is not a valid kubeconfig ({type(error).__name__})") from None


def _without_entries(message: str, path: str) -> str:
    """The library names a faulty entry by the file's path and the entry's whole text, which may hold a token."""
    for part in filter(None, path.split(os.pathsep)):
        message = message.partition(f"{os.path.expanduser(part)}/")[0]  # noqa: PTH111  (Path would respell it)
    return message.removesuffix(" in ")


def _access(settings: Any, loader: Any, master: str | None, source: str) -> Access:
    scheme, _, token = next(iter(settings.api_key.values()), "").strip().partition(" ")
    authorization = f"{scheme} {token.strip()}" if token else None
    user = loader._user if loader and loader._user else {}
    from_plugin = "exec" in user
    if not (authorization or settings.cert_file):  # the library would go on anonymously
        if from_plugin:
            raise Error(f"{source}: the exec plugin gave no credentials")
        if "tokenFile" in user or settings.api_key:
            raise Error(f"{source}: the token is empty")
    if not token.strip().isprintable():
        raise Error(f"{source}: the token has a line break or control character in it")
    files = (settings.ssl_ca_cert, settings.cert_file, settings.key_file)
    contents = tuple(Path(name).read_bytes() for name in files if name)
    expiry = getattr(loader, "expiry", None)
    server = (master or settings.host).rstrip("/")
    return Access(
        server=server if "://" in server else f"https://{server}",
        tls=_context(*files, settings.verify_ssl, contents),
        authorization=authorization,
        server_name=settings.tls_server_name or None,
        proxy=settings.proxy or None,
        from_plugin=from_plugin,
        expires=expiry.timestamp() if expiry else None,
    )


@lru_cache(maxsize=2)
def _context(ca: str | None, cert: str | None, key: str | None, verify: bool, _contents: object) -> ssl.SSLContext:
    """Cached, because connections are kept only while the context is the same one."""
    context = ssl.create_default_context(cafile=ca)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # Python 3.13 refuses certificates that kubectl accepts
    if cert:
        context.load_cert_chain(cert, key, password="")
    if not verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    return context
