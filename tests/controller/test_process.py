import json

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.kube.transport import Request
from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import free_port
from tests.support import admin
from tests.support.build import TYPES, app, cluster, policy, scaled
from tests.support.live import LEASES, until
from tests.support.proxy import Proxy
from tests.support.replica import Replica


async def test_it_serves_probes_and_metrics_logs_json_and_stops_cleanly(live):
    await live.apply(*TYPES, cluster("a"), policy(), app())
    port, token = free_port(), json.loads(live.plane.kubeconfig.read_text())["users"][0]["user"]["token"]
    async with Proxy(live.plane) as proxy:
        proxy.refuses = lambda request: request.path.endswith(kinds.CLUSTER.plural)
        flags = f"--master={proxy.url}", f"--prometheus-port={port}", "--enable-leader-elect=false", "--log-level=debug"
        with Replica(live.plane, *flags) as replica:
            await replica.answers("/livez")
            assert await replica.get("/readyz") == (503, "the caches have not synced\n")
            proxy.refuses = lambda request: False
            await replica.answers("/readyz")
            await until(lambda: "scheduled to" in replica.output)
            assert "\nkubeadmiral_py_writes_total 1.0\n" in (await replica.get("/metrics", port))[1]
            assert await replica.terminate() == 0
    assert (await live.counts(), await live.client.items(LEASES)) == ({"a": 6}, [])
    assert all({"time", "level", "message"} <= record.keys() for record in replica.records)
    assert [record["object"] for record in replica.records if "object" in record] == ["shop/web"]
    assert replica.records[-1]["message"] == "stopping"
    assert token not in replica.output


async def test_booleans_are_spelt_as_in_go(live):
    with Replica(live.plane, "--enable-leader-elect=true", "--export-prometheus=false") as replica:
        await until(lambda: live.client.items(LEASES))
        assert (await replica.get("/metrics"))[0] == 404


async def test_sigterm_stops_one_that_cannot_reach_the_server(plane):
    with Replica(plane, f"--master=https://127.0.0.1:{free_port()}", "--enable-leader-elect") as replica:
        await until(lambda: "cannot reach the API server" in replica.output)
        assert await replica.terminate() == 0
    messages = [record["message"] for record in replica.records]
    # The watches outlive the workers, so they may fail once more.
    assert set(messages[messages.index("stopping") + 1 :]) <= {"a list or watch broke, and is retried"}


@pytest.mark.parametrize("flags", [(), ("--shards=2",)], ids=["alone", "sharded"])
async def test_an_extremely_nested_object_does_not_stop_the_others(live, flags):
    async def create_nested(name):
        body = json.dumps(app(name)).replace('"example.org/app:1"', "[" * 9900 + "]" * 9900).encode()
        path = f"/apis/{kinds.API_VERSION}/namespaces/shop/{kinds.OBJECT.plural}"
        async with live.client.transport.open(Request("POST", path, "", json_type, body=body)) as response:
            await response.read()
        live.stack.push_async_callback(live.client.delete, kinds.OBJECT, f"shop/{name}")

    json_type = {"Content-Type": "application/json"}
    await live.apply(*TYPES, cluster("a"), policy(), app())
    await create_nested("listed")
    with Replica(live.plane, *flags) as replica:
        await live.reaches({"a": 6})
        await create_nested("watched")
        await live.edit(scaled(8))
        await live.reaches({"a": 8})
        await replica.shows("objects", 3)
        assert await replica.metric("watch_restarts_total") == 0


async def refusal(plane, *flags):
    with Replica(plane, *flags) as replica:
        assert await replica.exit_code() == 2
    assert "Traceback" not in replica.output
    return replica.output.splitlines()[-1]


async def test_a_missing_kubeconfig_is_named(plane, tmp_path):
    path = tmp_path / "missing"
    assert await refusal(plane, f"--kubeconfig={path}") == f"error: kubeconfig {path} does not exist"


async def test_a_missing_crd_is_explained():
    with ControlPlane() as bare:
        assert "their CRD is not installed; `kubeadmiral-py crds` prints it" in await refusal(bare)


@pytest.mark.parametrize(
    ("verbs", "groups", "message"),
    [
        (("list", "watch"), [kinds.GROUP], "cannot read configmaps: the account needs permission"),
        (("get", "list"), ["*"], "the account needs permission to get, list and watch them"),
        (("get", "list", "watch"), ["*"], f"cannot use Leases in {keys.SYSTEM_NAMESPACE}"),
    ],
)
async def test_a_missing_permission_is_explained(live, verbs, groups, message):
    _, token = await admin.account(live.client, verbs, groups)
    path = live.plane.write_kubeconfig("partial", {"token": token})
    assert message in await refusal(live.plane, f"--kubeconfig={path}", "--enable-leader-elect")


async def test_a_port_in_use_is_named(plane):
    assert f"cannot listen on 127.0.0.1 port {plane.port}" in await refusal(plane, f"--port={plane.port}")
