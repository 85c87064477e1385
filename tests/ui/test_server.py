"""The `ui` command and its server, without a browser."""

import json
import signal
from http.client import HTTPConnection

import pytest
from yarl import URL

from kubeadmiral_py.api import kinds, placements
from tests.support.build import cluster, policy
from tests.support.command import EXAMPLES, saved
from tests.support.ui import run, served

PATHS = ("/", "/static/main.js", "/api/fleet", "/api/workloads", "/api/explain?name=shop/web", "/what-if?drain=eu-1")


@pytest.fixture(scope="module")
def server():
    with served("-f", EXAMPLES) as process:
        yield surveyed(process)


def surveyed(server):
    while not (json.loads(request(server, "/api/fleet").text)["overview"] or {}).get("whole"):
        pass  # each request waits for the first survey
    return server


def request(server, path, method="GET", **headers):
    connection = HTTPConnection("127.0.0.1", URL(server.url).port)
    try:
        connection.request(method, path, headers={name.replace("_", "-"): text for name, text in headers.items()})
        response = connection.getresponse()
        response.text = response.read().decode()
        return response
    finally:
        connection.close()


def statuses(server, paths=PATHS, **options):
    return {request(server, path, **options).status for path in paths}


@pytest.mark.parametrize("host", ["localhost", "LOCALHOST:9000", "127.0.0.1:1", "[::1]:8077"])
def test_it_answers_to_loopback_on_any_port(server, host):
    assert statuses(server, Host=host) == {200}


@pytest.mark.parametrize("host", ["", "example.org", "localhost.example.org", "127.0.0.1.example.org", "a@localhost"])
def test_it_refuses_other_hosts(server, host):
    assert statuses(server, Host=host, X_Forwarded_Host="localhost") == {403}


@pytest.mark.parametrize("site", ["cross-site", "same-site"])
def test_another_site_may_only_link_to_the_page(server, site):
    assert statuses(server, PATHS[:1], Sec_Fetch_Site=site) == {200}
    assert statuses(server, PATHS[1:], Sec_Fetch_Site=site) == {403}


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_it_only_reads(server, method):
    assert statuses(server, method=method) == {405}


def test_it_serves_only_its_own_assets(server):
    assert statuses(server, ("/static/", "/static/../server.py", "/static/%2e%2e/server.py", "/server.py")) == {404}


def test_the_page_may_load_nothing_from_elsewhere(server):
    policy = dict(each.split(" ", 1) for each in request(server, "/").headers["Content-Security-Policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}


@pytest.mark.parametrize(
    ("query", "page", "rows"),
    [("size=2&page=2", 2, 1), ("size=2&page=99", 2, 1), ("size=2&page=-1", 1, 2), ("size=0&page=x", 1, 1)],
)
def test_a_page_that_does_not_exist_gives_the_nearest(server, query, page, rows):
    answer = json.loads(request(server, f"/api/workloads?{query}").text)
    assert (answer["total"], answer["page"], len(answer["rows"])) == (3, page, rows)


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("/api/explain?name=shop/wep", "there is no workload shop/wep (did you mean shop/web?)"),
        ("/what-if?drain=%3Cb%3E%0A", "there is no cluster <b>\\n"),
    ],
)
def test_a_wrong_name_gets_a_sentence_in_plain_text(server, path, said):
    response = request(server, path)
    assert (response.status, response.headers.get_content_type(), response.text) == (422, "text/plain", said)


def test_an_overview_that_the_page_has_is_not_sent_again(server):
    first = json.loads(request(server, "/api/fleet").text)
    second = json.loads(request(server, f"/api/fleet?seen={first['version']}").text)
    assert (first["overview"]["workloads"], second["overview"]) == (3, None)


def test_a_placement_is_called_and_found_by_what_its_user_wrote(tmp_path):
    placement = kinds.PLACEMENT.manifest("web", "shop", spec={"policy": "p", "replicas": 6})
    with served("-f", saved(tmp_path / "in.json", cluster("a"), policy(), placement)) as server:
        (row,) = json.loads(request(surveyed(server), "/api/workloads?needles=placement/shop/web").text)["rows"]
        explained = request(server, f"/api/explain?name={row['object']}")
    assert (row["name"], row["kind"], row["object"]) == ("shop/web", "Placement", "placement/shop/web")
    assert (explained.status, f"-{placements.TYPE_CONFIG_NAME}" in explained.text) == (200, False)


def test_a_port_in_use_is_named_and_ctrl_c_ends_it_cleanly():
    with served("-f", EXAMPLES) as first:
        port = URL(first.url).port
        second = run("-f", EXAMPLES, f"--port={port}")
        said = f"error: cannot listen on 127.0.0.1 port {port}: Address already in use; give another --port\n"
        assert (second.returncode, second.stderr) == (2, said)
        first.send_signal(signal.SIGINT)
        assert first.wait(30) == 0


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (("-f", EXAMPLES, "--context=x"), "give -f or --context, not both"),
        (("--kubeconfig=nowhere", "--now=2026-01-01T00:00:00Z"), "--now is for files"),
        (("-f", "nowhere.yaml"), "nowhere.yaml"),
    ],
)
def test_what_it_cannot_serve_is_refused_at_once(flags, said):
    result = run(*flags)
    assert (result.returncode, result.stdout, said in result.stderr) == (2, "", True)
