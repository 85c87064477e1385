"""Writing federated objects under another program's name."""

import json

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.kube.transport import Request
from tests.support.build import NAMESPACE

KUBEADMIRAL = "kubeadmiral-controller-manager"


async def send(live, manager, method, name, body):
    path = f"/apis/{kinds.API_VERSION}/namespaces/{NAMESPACE}/{kinds.OBJECT.plural}/{name}".rstrip("/")
    headers = {"Content-Type": "application/merge-patch+json" if method == "PATCH" else "application/json"}
    request = Request(method, path, kinds.OBJECT.plural, headers, {"fieldManager": manager}, json.dumps(body).encode())
    async with live.client.transport.open(request) as response:
        await response.read()


async def write_record(live, manager, name="web", replicas=1):
    """Leave a trigger record in KubeAdmiral's form."""
    record = json.dumps({"replicaCount": replicas, "policyName": "p"})
    await send(live, manager, "PATCH", name, {"metadata": {"annotations": {keys.TRIGGERS: record}}})
