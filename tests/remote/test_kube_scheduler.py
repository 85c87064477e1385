"""The example extender under the real kube-scheduler, whose requests ours must resemble."""

import json
from typing import NamedTuple

import pytest
import yaml
from kubernetes import client, config

from kubeadmiral_py.sandbox.plane import ControlPlane
from kubeadmiral_py.sandbox.process import Process
from tests.support.build import Scene, app, cluster, policy
from tests.support.command import EXAMPLES
from tests.support.plugins import Stub, extender_profile, name_of, served
from webhooks import carbon

VERBS = ("filter", "prioritize")
ROOM = {"cpu": "100", "memory": "1Ti", "pods": "10"}
LIMITS = {"web": "450", "picky": "10"}  # by pod; no zone is clean enough for the second
ZONES = {"a": "eu-a", "b": "eu-b", "c": "us-a", "d": "us-b"}


class Seen(NamedTuple):
    stub: Stub
    pods: dict


def recording():
    return Stub(**{verb: lambda body, verb=verb: carbon.extender.answer(verb, body) for verb in VERBS})


def workload(name):
    manifest = app(name)
    pod = manifest["spec"]["template"]["spec"]["template"]
    pod["metadata"]["annotations"] = {carbon.ANNOTATION: LIMITS[name]}
    # With no kubelet, the nodes keep the taint that they are created with.
    pod["spec"]["tolerations"] = [{"operator": "Exists"}]
    return manifest, pod


def start_scheduler(plane, url):
    settings = yaml.safe_load((EXAMPLES.parent / "webhooks" / "carbon-kube-scheduler.yaml").read_text())
    settings["extenders"][0]["urlPrefix"] = url
    settings |= {"clientConnection": {"kubeconfig": str(plane.kubeconfig)}, "leaderElection": {"leaderElect": False}}
    path = plane.directory / "kube-scheduler.json"
    path.write_text(json.dumps(settings))
    command = [plane.programs / "kube-scheduler", f"--config={path}", "--secure-port=0"]
    return Process(command, plane.directory / "kube-scheduler.log")


@pytest.fixture(scope="module")
def theirs():
    stub = recording()
    with ControlPlane() as plane, served(stub) as url, config.new_client_from_config(str(plane.kubeconfig)) as api:
        core = client.CoreV1Api(api)
        core.create_namespace({"metadata": {"name": "shop"}})
        for name, zone in ZONES.items():
            status = {"capacity": ROOM, "allocatable": ROOM}
            core.create_node({"metadata": {"name": name, "labels": {carbon.ZONE: zone}}, "status": status})
        for name in LIMITS:
            pod = workload(name)[1]
            core.create_namespaced_pod("shop", pod | {"metadata": pod["metadata"] | {"name": name}})
        scheduler = start_scheduler(plane, url)
        try:
            scheduler.wait_until(lambda: all(pod.status.conditions for pod in core.list_namespaced_pod("shop").items))
        finally:
            scheduler.kill()
        pods = {pod.metadata.name: pod for pod in core.list_namespaced_pod("shop").items}
        api.rest_client.pool_manager.clear()
    return Seen(stub, pods)


@pytest.fixture(scope="module")
def ours():
    stub, taints = recording(), [{"key": "old", "effect": "PreferNoSchedule"}]
    fleet = [cluster(name, {carbon.ZONE: zone}, taints=taints) for name, zone in ZONES.items()]
    with served(stub) as url:
        scene = Scene(*fleet, extender_profile(url, *VERBS), policy(schedulingProfile="x", maxClusters=1))
        counts = scene.apply(workload("web")[0]).edit({"metadata": {"uid": "1234"}}).run()
    return Seen(stub, {"web": counts})


def shape(value, path=""):
    """The path and type of everything in a JSON value."""
    inside = value.items() if isinstance(value, dict) else [("*", v) for v in value] if isinstance(value, list) else ()
    return {(path, type(value).__name__)}.union(*(shape(item, f"{path}/{key}") for key, item in inside))


def test_both_schedulers_choose_the_cleanest_zone(theirs, ours):
    assert theirs.pods["web"].spec.node_name == "b"
    assert ours.pods["web"] == {"b": 6}


def test_kube_scheduler_reports_the_extenders_refusal(theirs):
    pod = theirs.pods["picky"]
    assert pod.spec.node_name is None
    assert "its power emits more than 10 g/kWh" in pod.status.conditions[0].message


@pytest.mark.parametrize(("verb", "offered"), [("filter", "abcd"), ("prioritize", "abc")])
def test_all_that_we_send_is_where_kube_scheduler_sends_it(theirs, ours, verb, offered):
    real, own = (next(b for b in seen.stub.bodies(verb) if name_of(b["Pod"]) == "web") for seen in (theirs, ours))
    assert list(own) == list(real)
    assert shape(own) - shape(real) == set()
    assert [sorted(map(name_of, body["Nodes"]["items"])) for body in (real, own)] == [list(offered)] * 2
