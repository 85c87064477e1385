"""What `--without` can disable besides a rule of the guard, to show that some history needs it."""

from contextlib import nullcontext
from unittest import mock

from kubeadmiral_py.argocd import copies, recovery
from kubeadmiral_py.argocd.clusters import Clusters
from kubeadmiral_py.controller.reconciler import Reconciler
from kubeadmiral_py.engine.guard import dependents, followed_claims, supporting


def _trusting(recorded, generated, wanted):
    return generated | {cluster: wanted if count is None else count for cluster, count in recorded.items()}


# Each has the owner and the name of a function, and what replaces it.
SAFEGUARDS = {
    "KEPT_CLAIMS": (followed_claims, "keeping", lambda *_: None),
    "CLAIMS_IN_NAMESPACES": (followed_claims, "is_kept_on", lambda *_: False),
    "SHARED_EDITS": (supporting, "_is_shared", lambda *_: False),
    "REST_OF_AN_APPLY": (Reconciler, "_pauses", lambda *_: False),
    "OTHER_WORKLOADS": (copies, "_short_beside", lambda *_: None),
    "OTHER_PLACEMENTS": (dependents, "keep", lambda _, counts: (counts, set())),
    "OLD_RECORDS": (recovery, "_without_trusting", _trusting),
    "ONE_NAME": (Clusters, "_why_ignored", lambda *_: ""),
}


def without(name):
    return mock.patch.object(*SAFEGUARDS[name]) if name in SAFEGUARDS else nullcontext()
