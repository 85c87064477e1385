"""What an administrator does to a control plane: accounts, permissions and compaction."""

import asyncio
import json
import secrets
import subprocess

from kubeadmiral_py.api import kinds
from kubeadmiral_py.api.kinds import Kind
from kubeadmiral_py.kube.transport import Request
from tests.support.live import until

_RBAC = "rbac.authorization.k8s.io"
_ACCOUNT = Kind("ServiceAccount", "serviceaccounts", True, "v1")
_ROLE = Kind("ClusterRole", "clusterroles", False, f"{_RBAC}/v1")
_BINDING = Kind("ClusterRoleBinding", "clusterrolebindings", False, f"{_RBAC}/v1")


async def _post(client, path, body):
    request = Request("POST", path, "", {"Content-Type": "application/json"}, body=json.dumps(body).encode())
    async with client.transport.open(request) as response:
        return json.loads(await response.read())["status"]


async def whoami(client):
    status = await _post(client, "/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return status["userInfo"]["username"]


async def account(client, verbs=(), groups=("*",), resources=("*",)):
    """The user name and a token of a new service account, which may use these verbs on these API groups."""
    name = f"account-{secrets.token_hex(4)}"
    user = f"system:serviceaccount:kube-system:{name}"
    await client.create(_ACCOUNT, _ACCOUNT.manifest(name, "kube-system"))
    if verbs:
        rule = {"apiGroups": list(groups), "resources": list(resources), "verbs": list(verbs)}
        await client.create(_ROLE, _ROLE.manifest(name, rules=[rule]))
        role = {"apiGroup": _RBAC, "kind": _ROLE.name, "name": name}
        await client.create(_BINDING, _BINDING.manifest(name, roleRef=role, subjects=[{"kind": "User", "name": user}]))
        attributes = {"group": kinds.GROUP, "resource": resources[0], "verb": verbs[0]}
        asked = {"user": user, "resourceAttributes": attributes}

        async def is_allowed():
            status = await _post(client, "/apis/authorization.k8s.io/v1/subjectaccessreviews", {"spec": asked})
            return status["allowed"]

        await until(is_allowed)
    issued = await _post(client, f"/api/v1/namespaces/kube-system/serviceaccounts/{name}/token", {"spec": {}})
    return user, issued["token"]


async def compact(plane, version):
    """Only a server with --watch-cache=false is sure to forget what etcd does."""
    command = [plane.programs / "etcdctl", f"--endpoints={plane.etcd_url}", "compact", str(version)]
    await asyncio.to_thread(subprocess.run, command, check=True, capture_output=True)
