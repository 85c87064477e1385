"""The SDK's plugins, served and called by the scheduler."""

import ssl
from http.client import HTTPConnection, HTTPSConnection
from urllib.parse import urlsplit

import pytest

from kubeadmiral_py import sdk
from tests.support.build import Scene, app, cluster, clusters, policy, profile
from tests.support.certificates import Authority
from tests.support.plugins import BATCH, LOOPBACK, PER_CLUSTER, served, served_by_python, webhook

PLUGIN = sdk.Plugin(
    filter=lambda _, place: place.name != "d",
    score=lambda _, place: "abcd".index(place.name),
    select=lambda _, offered: [max(offered, key=lambda scored: scored.score).cluster.name],
)
OVER_TLS = """
import sys
from kubeadmiral_py import sdk
plugin = sdk.Plugin(filter=lambda unit, cluster: cluster.name == "b")
sdk.serve(plugin, port=0, cert_file=sys.argv[1], key_file=sys.argv[2], client_ca_file=sys.argv[3])
"""


def scene_with(hook, fleet, *stages):
    return Scene(*fleet, hook, profile(**{stage: ["hook"] for stage in stages}), policy(schedulingProfile="x"), app())


def status_of(url, method, path, body=None, context=None):
    host = urlsplit(url).netloc
    connection = HTTPSConnection(host, context=context) if context else HTTPConnection(host)
    try:
        connection.request(method, path, body)
        return connection.getresponse().status
    finally:
        connection.close()


@pytest.mark.parametrize("versions", [PER_CLUSTER, BATCH])
def test_one_server_answers_both_payloads(versions):
    with served(PLUGIN) as url:
        assert scene_with(webhook(url, versions), clusters("abcd"), "filter", "score", "select").run() == {"c": 6}


@pytest.mark.parametrize(
    ("method", "path", "body", "status"),
    [
        ("GET", "/healthz", None, 200),
        ("GET", "/filter", None, 405),
        ("POST", "/filter", "{", 400),
        ("POST", "/filter", "[]", 400),
        ("POST", "/bind", "{}", 404),
    ],
)
def test_it_has_a_health_route_and_refuses_what_is_not_a_call(method, path, body, status):
    with served(PLUGIN) as url:
        assert status_of(url, method, path, body) == status


def test_a_select_request_may_carry_1000_clusters():
    fleet = [cluster(f"c{i:04}", annotations={"note": "x" * 4000}) for i in range(1000)]
    with served(sdk.Plugin(select=lambda _, offered: [offered[999].cluster.name])) as url:
        assert scene_with(webhook(url), fleet, "select").run() == {"c0999": 6}


def test_one_call_serves_tls_to_known_clients_until_sigterm(tmp_path):
    authority = Authority(tmp_path)
    client, context = authority.issue("client.test"), ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.load_verify_locations(authority.certificate)
    context.load_cert_chain(*client)
    with served_by_python("-c", OVER_TLS, *authority.issue(LOOPBACK), authority.certificate) as url:
        assert status_of(url, "GET", "/healthz", context=context) == 200
        scene = scene_with(webhook(url, tlsConfig=authority.tls_config()), clusters("ab"), "filter")
        assert scene.run() == {}
        assert scene.apply(webhook(url, tlsConfig=authority.tls_config() | client.tls_config())).run() == {"b": 6}


@pytest.mark.parametrize("option", ["key_file", "client_ca_file"])
def test_half_a_tls_set_up_does_not_serve_plain_http(option):
    with pytest.raises(ValueError, match="need cert_file"):
        sdk.serve(PLUGIN, port=0, **{option: "file.pem"})
