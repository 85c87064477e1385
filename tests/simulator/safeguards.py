"""What `--without` can disable besides a rule of the guard, to show that some history needs it."""

from contextlib import nullcontext
from unittest import mock

import msgspec

from kubeadmiral_py.argocd import adoption, clusters, copies, dropped, recovery
from kubeadmiral_py.argocd.clusters import Clusters
from kubeadmiral_py.argocd.placements import Placements
from kubeadmiral_py.controller.reconciler import Reconciler
from kubeadmiral_py.engine.guard import (
    arrivals,
    autoscalers,
    dependents,
    followed_claims,
    retained,
    stepping,
    supporting,
)
from kubeadmiral_py.engine.guard.guard import Guard


def _trusting(recorded, generated, wanted):
    return generated | {cluster: wanted if count is None else count for cluster, count in recorded.items()}


def _blind_to_autoscalers(application, names, report, before, counted=copies._counted):  # noqa: SLF001
    floors = {
        name: msgspec.structs.replace(each, desired=each.autoscaler.min_replicas, autoscaler=None)
        for name, each in report.workloads.items()
        if each.autoscaler
    }
    return counted(application, names, report._replace(workloads=report.workloads | floors), before)


def _whatever_is_generated(copy, trouble, incomplete=copies.incomplete):
    return copy if trouble.message.startswith("ApplicationSet") else incomplete(copy, trouble)


def _only_labelled(cache, name, applications=adoption.applications):
    return [each for each in applications(cache, name) if each.placement]


def _blind_to_failed_syncs(application, *rest, short_beside=copies._short_beside):  # noqa: SLF001
    return short_beside(application._replace(is_half_synced=False), *rest)


async def _only_if_it_exists(self, name, *rest, keep=Placements._keep_stand_in):  # noqa: SLF001
    await keep(self, name, *(rest if name in self.cache.placements else ([], {})))


async def _nothing(*_):
    return None


# Each has the owner and the name of a function or a constant, and what replaces it.
SAFEGUARDS = {
    "KEPT_CLAIMS": (followed_claims, "keeping", lambda *_: None),
    "BACK_TO_CLAIMS": (Guard, "_back_to_its_claims", lambda *_: None),
    "VOLUMES_PUT_BACK": (followed_claims, "check_edit", lambda *_: None),
    "CLAIMS_IN_NAMESPACES": (followed_claims, "is_kept_on", lambda *_: False),
    "SHARED_EDITS": (supporting, "_is_shared", lambda *_: False),
    "REST_OF_AN_APPLY": (Reconciler, "_pauses", lambda *_: False),
    "OTHER_WORKLOADS": (copies, "_short_beside", lambda *_: None),
    "OTHER_PLACEMENTS": (dependents, "keep", lambda _, counts: (counts, set())),
    "OLD_RECORDS": (recovery, "_without_trusting", _trusting),
    "ONE_NAME": (Clusters, "_why_ignored", lambda *_: ""),
    "INHERITED": (adoption, "inherited", lambda *_: []),
    "UNCLAIMED": (adoption, "is_unclaimed", lambda *_: False),
    "UNCLAIMED_BY_NAME": (adoption, "check_may_decide", lambda *_: None),
    "TIME_TO_REPLACE": (clusters, "TIME_TO_REPLACE", 10),
    "WITHOUT_SECRETS": (Placements, "_without_secrets", lambda *_: {}),
    "REMEMBERED": (recovery.Recovery, "remember", lambda *_: None),
    "TIED_COUNT": (copies, "_counted", _blind_to_autoscalers),
    "SLOWER_SET": (copies, "incomplete", _whatever_is_generated),
    "LOST_FLOORS": (autoscalers, "guessed_shares", lambda _: None),
    "STAND_IN": (Placements, "_keep_stand_in", _nothing),
    "ABSENT_PLACEMENTS": (Placements, "_keep_stand_in", _only_if_it_exists),
    "UNLABELLED": (adoption, "applications", _only_labelled),
    "DROPPED_ONLY": (dropped, "applications", lambda cache, placement, _: adoption.running(cache, placement)),
    "DROPPED": (dropped, "after", lambda *_: []),
    "JOINING": (arrivals, "lacking", lambda *_: []),
    "FAILED_SYNCS": (copies, "_short_beside", _blind_to_failed_syncs),
    "SECOND_AUTOSCALER": (retained, "with_added_pods", lambda *_: {}),
    "LARGER_COPIES": (stepping, "_old_copies", lambda *_: {}),
    "BESIDE_ITS_DATA": (Guard, "_beside_its_data", lambda *_: None),
    "NAMED_SERVICES": (supporting, "uses", lambda *_: False),
}


def without(name):
    return mock.patch.object(*SAFEGUARDS[name]) if name in SAFEGUARDS else nullcontext()
