"""Who a kubeconfig's user is to the API server: the credentials that kubectl would choose, and whom it impersonates."""

import base64
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import quote

import msgspec

from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube import exec_plugin, oidc
from kubeadmiral_py.kube.kubeconfig_files import AuthProvider, Cluster, Origin, User

Headers = tuple[tuple[str, str], ...]

_PLAIN_IN_HEADER_NAMES = "!#$&'*+^`|"
_LONGEST_PATH_SHOWN = 200


@dataclass(frozen=True, repr=False)
class Identity:
    """The headers to send, and the client certificate and key to show, as PEM."""

    headers: Headers
    certificate: bytes
    key: bytes
    from_plugin: bool = False
    expires: float | None = None


def of(user: User, cluster: Cluster, authority: bytes, origin: Origin | None) -> Identity:
    """As in kubectl, the exec plugin runs only if the user has no other credentials."""
    certificate = pem("client-certificate", user.client_certificate, user.client_certificate_data)
    if certificate and user.token.isspace():
        user = msgspec.structs.replace(user, token="")
    impersonation, authorization = _impersonation(user), _authorization(user)
    expires = None
    if user.auth_provider and origin and not authorization:
        token = _id_token(user.auth_provider, origin)
        authorization, expires = _bearer(token), oidc.expiry(token)
    if authorization or certificate or not user.exec:
        key = pem("client-key", user.client_key, user.client_key_data) if certificate else b""
        return Identity(authorization + impersonation, certificate, key, expires=expires)
    answer = exec_plugin.run(user.exec, cluster, authority)
    return Identity(
        headers=(_bearer(answer.token) if answer.token else ()) + impersonation,
        certificate=(answer.client_certificate_data or "").encode(),
        key=(answer.client_key_data or "").encode(),
        from_plugin=True,
        expires=answer.expiration_timestamp.timestamp() if answer.expiration_timestamp else None,
    )


def pem(field: str, path: str, data: str) -> bytes:
    """What a field gives as a file, or its `-data` twin in base64."""
    if path and data:
        raise Error(f"{field} and {field}-data are both set: remove one")
    try:
        content = _read(field, path) if path else base64.b64decode(data)
    except ValueError:
        raise Error(f"{field}-data is not base64") from None
    if (path or data) and not content:
        raise Error(f"{field} is empty")
    return content


def basic(username: str, password: str) -> Headers:
    return (("Authorization", "Basic " + base64.b64encode(f"{username}:{password}".encode()).decode()),)


def _read(field: str, path: str) -> bytes:
    try:
        return Path(path).read_bytes()
    except (OSError, ValueError) as error:
        # A key or token that was put here by mistake, in place of its path, must not be quoted.
        named = f"{field} {path}" if path.isprintable() and len(path) < _LONGEST_PATH_SHOWN else field
        raise Error(f"{named} cannot be read: {getattr(error, 'strerror', 'it is not a path')}") from None


def _authorization(user: User) -> Headers:
    if (user.username or user.password) and (user.token or user.token_file):
        raise Error("the user has both a token and a username or password: remove one")
    if user.token_file:
        try:
            return _bearer(_read("tokenFile", user.token_file).decode(errors="replace"))
        except Error:
            if not user.token:
                raise
    if user.token:
        return _bearer(user.token)
    return basic(user.username, user.password) if user.username else ()


def _bearer(token: str) -> Headers:
    if not token.strip():
        raise Error("the token is empty")
    if not token.strip().isprintable():
        raise Error("the token has a line break or control character in it")
    return (("Authorization", f"Bearer {token.strip()}"),)


def _id_token(provider: AuthProvider, origin: Origin) -> str:
    if provider.name != "oidc":
        raise Error(f"auth-provider {provider.name} is not supported: use an exec plugin")

    def authority() -> bytes:
        field = "idp-certificate-authority"
        data = provider.config.get(f"{field}-data", "")
        return pem(field, "" if data else provider.config.get(field, ""), data)

    return oidc.id_token(provider.config, origin, authority)


def _impersonation(user: User) -> Headers:
    if not user.as_user:
        if user.as_uid or user.as_groups or user.as_user_extra:
            raise Error("as-uid, as-groups and as-user-extra need `as` to name a user")
        return ()
    headers = [("Impersonate-User", user.as_user)]
    if user.as_uid:
        headers.append(("Impersonate-Uid", user.as_uid))
    headers += [("Impersonate-Group", group) for group in user.as_groups]
    for key, values in user.as_user_extra.items():
        headers += [(f"Impersonate-Extra-{quote(key, _PLAIN_IN_HEADER_NAMES)}", value) for value in values]
    if not all(value.isprintable() for _, value in headers):
        raise Error("whom to impersonate has a line break or control character in it")
    return tuple(headers)
