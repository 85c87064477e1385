import pytest

from tests.simulator.histories import History, play, shrink
from tests.simulator.safeguards import SAFEGUARDS

# For each safeguard: the kind of history, the check that stands for it, and the seed from which to search.
NEEDED_BY = {
    "KEPT_CLAIMS": ("followers", "claim", 2),
    "BACK_TO_CLAIMS": ("followers", "empty claim", 35),
    "VOLUMES_PUT_BACK": ("followers", "empty claim", 69),
    "CLAIMS_IN_NAMESPACES": ("followers", "data", 101),
    "SHARED_EDITS": ("followers", "shared edit", 13),
    "REST_OF_AN_APPLY": ("followers", "shared edit", 1),
    "OTHER_WORKLOADS": ("bridge", "ready pods", 69),
    "OTHER_PLACEMENTS": ("bridge", "needed", 8),
    "OLD_RECORDS": ("bridge", "ready pods", 310),
    "ONE_NAME": ("bridge", "ready pods", 75),
    "INHERITED": ("bridge", "ready pods", 18),
    "UNCLAIMED": ("bridge", "ready pods", 18),
    "UNCLAIMED_BY_NAME": ("bridge", "ready pods", 18),
    "TIME_TO_REPLACE": ("bridge", "drain", 15),
    "WITHOUT_SECRETS": ("bridge", "ready pods", 116),
    "REMEMBERED": ("bridge", "unmanaged", 2055),
    "TIED_COUNT": ("bridge", "autoscaled pods", 787),
    "SLOWER_SET": ("bridge", "ready pods", 27),
    "LOST_FLOORS": ("bridge", "autoscaled pods", 96),
    "STAND_IN": ("bridge", "drain", 1544),
    "ABSENT_PLACEMENTS": ("bridge", "drain", 168),
    "UNLABELLED": ("bridge", "data", 73),
    "DROPPED_ONLY": ("bridge", "permit", 0),
    "DROPPED": ("bridge", "permit", 0),
    "JOINING": ("bridge", "supporting", 233),
    "FAILED_SYNCS": ("bridge", "service", 343),
    "LARGER_COPIES": ("bridge", "resized", 343),
    "SECOND_AUTOSCALER": ("bridge", "autoscaled pods", 1988),
    "NAMED_SERVICES": ("followers", "named", 518),
    "BESIDE_ITS_DATA": ("followers", "passed over", 93),
}


@pytest.mark.parametrize(("kind", "count"), [("followers", 50), ("bridge", 30)])
def test_every_promise_is_kept(kind, count):
    for seed in range(count):
        outcome = play(History(seed, kind=kind))
        assert not outcome.violation, shrink(outcome).text()


@pytest.mark.parametrize("safeguard", SAFEGUARDS)
def test_a_violation_is_found_without_each_safeguard(safeguard):
    kind, check, first = NEEDED_BY[safeguard]

    def is_caught(seed):
        violation = play(History(seed, None, safeguard, kind)).violation
        return violation and violation.check == check and not play(History(seed, kind=kind)).violation

    assert any(map(is_caught, range(first, first + 300)))


def test_a_second_autoscaler_is_not_taken_for_the_counted_one_at_a_count_of_0():
    assert not play(History(788, (3,), kind="bridge")).violation
