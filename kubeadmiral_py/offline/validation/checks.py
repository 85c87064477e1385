"""Every check, over one set of documents."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from kubeadmiral_py.api import kinds
from kubeadmiral_py.engine import Options
from kubeadmiral_py.offline.files import Document
from kubeadmiral_py.offline.findings import Finding, Where
from kubeadmiral_py.offline.inventory import Inventory
from kubeadmiral_py.offline.validation import capacity, names, profiles
from kubeadmiral_py.offline.validation.workloads import Workloads


class Report(NamedTuple):
    """What `validate` found, and how many objects it read."""

    objects: int
    findings: list[Finding]
    skipped: str | None  # why nothing was checked against the fleet
    unlabelled: Counter[str]  # by kind


def validate(documents: Iterable[Document], options: Options, now: float) -> Report:
    """Check the documents alone, against each other and, if they include clusters, against the fleet."""
    inventory = Inventory(options)
    findings: list[Finding] = []

    def with_names_checked() -> Iterator[Document]:
        # Check names on the way in, since the inventory drops an object whose policy label is misspelt.
        for origin, manifest in documents:
            findings.extend(names.check(Where.of(origin, manifest), manifest))
            yield Document(origin, manifest)

    inventory.add(with_names_checked(), lenient=True)
    findings += inventory.findings
    skipped = _why_no_fleet(inventory)
    workloads = Workloads(inventory, now, has_fleet=skipped is None)
    for check in (_clusters(inventory), profiles.check(inventory), workloads.check()):
        findings += check
    findings += capacity.check(inventory, now, has_fleet=skipped is None)
    objects = sum(1 for origin in inventory.origins.values() if origin != Inventory.BUILT_IN)
    return Report(
        objects, sorted(dict.fromkeys(findings), key=lambda finding: finding.where), skipped, inventory.unlabelled
    )


def _why_no_fleet(inventory: Inventory) -> str | None:
    if kinds.CLUSTER in inventory.incomplete:
        return "a FederatedCluster cannot be read"
    return None if inventory.world.clusters else "the input has no FederatedCluster"


def _clusters(inventory: Inventory) -> Iterator[Finding]:
    for name, cluster in inventory.world.clusters.items():
        if not cluster.traits.joined:
            where = inventory.where(kinds.CLUSTER, name)
            yield where.warning("status.conditions", "Joined is not True, so nothing is placed on it")
