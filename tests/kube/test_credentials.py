import json
import logging
import sys
import traceback

import pytest

from kubeadmiral_py.api import kinds, times
from kubeadmiral_py.errors import Error
from kubeadmiral_py.kube import kubeconfig
from kubeadmiral_py.kube.client import Client
from kubeadmiral_py.kube.credentials import Credentials
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.sandbox.process import LOOPBACK
from tests.support.admin import account, whoami
from tests.support.certificates import encoded
from tests.support.clock import ManualClock

SECRET = "s3cr3t-t0ken"
PLUGIN_API = "client.authentication.k8s.io/v1"


@pytest.fixture
async def users(live):
    live.clock = ManualClock()
    return [await account(live.client) for _ in range(2)]


async def connect(live, user):
    return await live.connect(path=live.plane.write_kubeconfig("user", user))


def plugin(answer):
    """It prints a file, and fails if there is none."""
    arguments = ["-c", "import sys; print(open(sys.argv[1]).read())", str(answer)]
    return {"exec": {"apiVersion": PLUGIN_API, "command": sys.executable, "args": arguments}}


def credential(**status):
    return json.dumps({"apiVersion": PLUGIN_API, "kind": "ExecCredential", "status": status})


async def test_a_pods_token_rotates(live, users, tmp_path, monkeypatch):
    token = tmp_path / "token"
    (tmp_path / "ca.crt").symlink_to(live.plane.certificate)
    monkeypatch.setattr(kubeconfig, "SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", LOOPBACK)
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(live.plane.port))
    monkeypatch.delenv("KUBECONFIG", raising=False)
    token.write_text(users[0][1])
    async with Client(Credentials(lambda: kubeconfig.load(None), live.clock), live.clock) as client:
        token.write_text(users[1][1])
        assert await whoami(client) == users[0][0]
        live.clock.advance(60)
        assert await whoami(client) == users[1][0]


async def test_a_token_file_rotates_and_an_empty_or_missing_one_is_not_taken(live, users, tmp_path):
    token = tmp_path / "token"
    token.write_text(users[0][1] + "\n")
    client = await connect(live, {"tokenFile": str(token)})
    for spoil in (lambda: token.write_text(""), lambda: token.write_text("\n"), token.unlink):
        spoil()
        live.clock.advance(60)
        assert await whoami(client) == users[0][0]
    token.write_text(users[1][1])
    live.clock.advance(2)
    assert await whoami(client) == users[1][0]


async def test_a_refused_token_is_read_again_early(live, users, tmp_path):
    (token := tmp_path / "token").write_text(SECRET)
    client = await connect(live, {"tokenFile": str(token)})
    token.write_text(users[0][1])
    live.clock.advance(2)
    assert await whoami(client) == users[0][0]


@pytest.mark.parametrize("form", ["files", "data", "plugin"])
async def test_a_client_certificate(uncached, authority, tmp_path, form):
    certificate, key = authority.issue("alice")
    (answer := tmp_path / "answer").write_text(
        credential(clientCertificateData=certificate.read_text(), clientKeyData=key.read_text())
    )
    user = {
        "files": {"client-certificate": str(certificate), "client-key": str(key)},
        "data": {"client-certificate-data": encoded(certificate), "client-key-data": encoded(key)},
        "plugin": plugin(answer),
    }
    assert await whoami(await connect(uncached, user[form])) == "alice"


async def test_a_renewed_certificate_replaces_open_connections(uncached, authority):
    pair = authority.issue("before")
    client = await connect(uncached, {"client-certificate": str(pair.certificate), "client-key": str(pair.key)})
    assert await whoami(client) == "before"
    for new, old in zip(authority.issue("after"), pair, strict=True):
        new.replace(old)
    uncached.clock.advance(60)
    assert await whoami(client) == "after"


async def test_a_plugin_runs_again_only_when_its_answer_expires(live, users, tmp_path):
    expiry = times.format_time(live.clock.time() + 600)
    (answer := tmp_path / "answer").write_text(credential(token=users[0][1], expirationTimestamp=expiry))
    client = await connect(live, plugin(answer))
    answer.write_text(credential(token=users[1][1]))
    live.clock.advance(580)
    assert await whoami(client) == users[0][0]
    live.clock.advance(15)
    assert await whoami(client) == users[1][0]


async def test_a_plugin_that_fails_later_leaves_the_last_credentials(live, users, tmp_path):
    expiry = times.format_time(live.clock.time() + 60)
    (answer := tmp_path / "answer").write_text(credential(token=users[0][1], expirationTimestamp=expiry))
    client = await connect(live, plugin(answer))
    answer.unlink()
    live.clock.advance(60)
    assert await whoami(client) == users[0][0]


@pytest.mark.parametrize("printed", [None, SECRET, credential(), credential(token=""), json.dumps({"token": SECRET})])
def test_a_failing_plugin_is_never_anonymous(plane, tmp_path, caplog, printed):
    if printed:
        (tmp_path / "answer").write_text(printed)
    with pytest.raises(Error, match="the exec plugin gave no credentials") as caught:
        kubeconfig.load(str(plane.write_kubeconfig("user", plugin(tmp_path / "answer"))))
    assert SECRET not in str(caught.value) + caplog.text


@pytest.mark.parametrize(
    "spoil",
    [
        lambda text: text.replace(f'{SECRET}"', f'{SECRET}" ]['),
        lambda text: text.replace('"current-context": "sandbox"', '"current-context": "other"'),
        lambda text: text.replace('"name": "sandbox",\n      "user"', '"user"'),
        lambda text: text.replace(SECRET, f"{SECRET}\\nmore"),
        lambda text: SECRET,
    ],
)
def test_a_broken_kubeconfig_is_not_quoted(plane, spoil):
    path = plane.write_kubeconfig("user", {"token": SECRET})
    path.write_text(spoil(path.read_text()))
    with pytest.raises(Error, match=f"kubeconfig {path}") as caught:
        kubeconfig.load(str(path))
    assert SECRET not in "".join(traceback.format_exception(caught.value))


async def test_a_refused_token_is_in_no_message_or_log(live, caplog):
    caplog.set_level(logging.DEBUG)
    client = await connect(live, {"token": SECRET})
    with pytest.raises(ApiError, match="401") as caught:
        await client.find(kinds.CLUSTER, "a")
    assert SECRET not in f"{caught.value!r} {caplog.text} {await client.transport.credentials.current()!r}"
