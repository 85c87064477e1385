"""What the scheduler stores still fits, or says why not, where a fleet is larger than Kubernetes' limits foresee."""

import base64
import json
import zlib
from pathlib import Path

import pytest

from kubeadmiral_py.api import keys, kinds, limits
from kubeadmiral_py.api.cluster import Hashes
from kubeadmiral_py.engine import FleetRevision, Status, Unreadable, parsing
from kubeadmiral_py.errors import SchedulingError
from tests.support.build import Scene, annotation, app, clusters, policy
from tests.support.large import long_names, revision_of

FROZEN = json.loads((Path(__file__).parent / "formats" / "revision-v2.json").read_text())


def test_version_two_as_it_was_first_written_is_read_whole():
    revision = parsing.parse_live(kinds.CONFIG_MAP, FROZEN)
    assert revision.id == "2eee78f3f2da26014047"
    assert revision.clusters == {
        "a": Hashes("3958725881", "913756753", "1788218475"),
        "b": Hashes("2390559279", "903287215", "1788218475"),
    }


@pytest.mark.parametrize(("count", "version"), [(3500, "1"), (3650, "2")])
def test_a_revision_is_compressed_only_if_it_must_be(count, version):
    revision = revision_of(count)
    assert revision.manifest()["data"]["version"] == version
    assert FleetRevision.from_manifest(revision.manifest()).clusters == revision.clusters


def test_a_revision_that_no_format_holds_says_so():
    with pytest.raises(SchedulingError, match=r"revision of 9,000 clusters takes .* a ConfigMap holds 1 MiB"):
        revision_of(9000).manifest()


@pytest.mark.parametrize("content", [b"", b"not zlib", zlib.compress(b" " * 40 * limits.MIB + b"{}")], ids=len)
def test_a_damaged_revision_is_lost_and_not_taken_for_a_later_releases(content):
    found = parsing.parse_live(
        kinds.CONFIG_MAP, FROZEN | {"binaryData": {"clusters": base64.b64encode(content).decode()}}
    )
    assert isinstance(found, Unreadable)
    assert not found.is_newer


def crowded(taken, **options):
    """The summary of its placement takes 26 kB, and KubeAdmiral's record 105 kB."""
    return Scene(*clusters(long_names(100)), policy(mode="Duplicate"), app(note="x" * taken), **options)


@pytest.mark.parametrize(("taken", "is_summarised"), [(220_000, True), (250_000, False)])
def test_the_summary_gives_way_so_that_the_write_fits(taken, is_summarised):
    scene = crowded(taken)
    assert len(scene.run()) == 100
    assert ("placement" in json.loads(annotation(scene.object(), keys.SCHEDULING))) == is_summarised
    assert limits.annotations_size(scene.object()["metadata"]["annotations"]) <= limits.MAX_ANNOTATIONS


def test_a_write_that_cannot_fit_says_what_to_do():
    scene = crowded(200_000, upstream_triggers=True)
    assert scene.run() == {}
    assert (scene.decision.status, scene.decision.patch) == (Status.FAILED, None)
    assert "over Kubernetes' limit of 256 KiB" in scene.decision.message
    assert "run without --triggers=upstream" in scene.decision.message
