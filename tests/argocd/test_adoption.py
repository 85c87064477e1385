"""An ApplicationSet is switched to another Placement. Its Applications are not where a new decision would put them."""

import pytest

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.api.mergepatch import merge
from tests.support.argocd import (
    DATABASE,
    application,
    application_set,
    applications,
    by_label,
    by_name,
    generated,
    placement,
    policy,
    secrets,
)
from tests.support.build import DRAIN

RUNNING = {"b": 7, "c": 5}


def running(of="web"):
    return [generated(application(cluster, count, of=of, lists=DATABASE)) for cluster, count in RUNNING.items()]


async def seen_by(hub, form, name="shop"):
    """The decisions that a generator of this form would read now. None if it would fail."""
    is_labelled = keys.DECIDED_LABEL in (await hub.placement(name))["metadata"].get("labels", {})
    return await hub.decisions(name) if is_labelled or form is by_name else None


@pytest.mark.parametrize("form", [by_label, by_name])
@pytest.mark.parametrize("old_is_pruned", [True, False])
async def test_a_renamed_placement_keeps_the_applications(hub, form, old_is_pruned):
    await hub.start(*secrets(), policy(), application_set(form("web")), *running(), placement())
    if old_is_pruned:
        await hub.delete(kinds.PLACEMENT, "web")
    await hub.change(placement("shop"))
    await hub.advance(86400)
    assert await seen_by(hub, form) is None
    assert (await hub.condition(name="shop"))[1] == ("NoApplicationSet" if form is by_name else "Scheduled")
    await hub.change(application_set(form("shop")))
    assert await seen_by(hub, form) == RUNNING and (await hub.condition(name="shop"))[0] == "True"


@pytest.mark.parametrize("form", [by_label, by_name])
async def test_the_application_set_may_be_switched_first(hub, form):
    await hub.start(*secrets(), policy(), application_set(form("shop")), *running())
    published = await hub.published()
    await hub.change(placement("shop"))
    assert published == [RUNNING] and await seen_by(hub, form) == RUNNING


async def test_an_application_that_still_has_the_old_label_makes_the_new_placement_stateful(hub):
    web = generated(application("b", 12, of="shop"), "front")
    sets = application_set(by_label("shop"), "front"), application_set(by_label("shop"))
    await hub.start(
        *secrets(), policy(), *sets, web, generated(application("b", 12, lists=DATABASE)), placement("shop")
    )
    await hub.taint("b", DRAIN)
    await hub.advance(1)
    assert (await hub.decisions("shop"), (await hub.condition(name="shop"))[1]) == ({"b": 12}, "Held")


async def test_a_generator_inside_a_matrix_is_switched_too(hub):
    def nested(name):
        return application_set({"matrix": {"generators": [{"list": {}}, by_label(name)]}})

    await hub.start(*secrets(), policy(), nested("web"), *running(), placement("shop"))
    await hub.change(nested("shop"))
    assert await seen_by(hub, by_label) == RUNNING


async def test_a_service_that_ran_without_a_placement_waits_for_its_counts(hub):
    bare = {"metadata": {"labels": None, "annotations": None}}
    await hub.start(*secrets(), policy(), application_set({"clusters": {}}), *(merge(a, bare) for a in running()))
    await hub.change(placement("shop"))
    await hub.change(application_set(by_label("shop")))
    assert (await seen_by(hub, by_label), (await hub.condition(name="shop"))[1]) == (None, "ApplicationUnreadable")
    await hub.change(*(merge(each, {"metadata": {"labels": None}}) for each in running()))
    assert await seen_by(hub, by_label) == RUNNING


async def test_a_rename_that_is_reverted_keeps_what_has_moved_meanwhile(hub):
    await hub.start(*secrets(), policy(), application_set(by_label("shop")), placement("shop", stateful=True))
    assert await seen_by(hub, by_label) == dict.fromkeys("abc", 4)
    await hub.change(application_set(by_label("web")))
    assert await seen_by(hub, by_label) is None
    await hub.change(*running(), application_set(by_label("shop")))
    assert await seen_by(hub, by_label) == RUNNING | {"a": 0}


async def test_a_second_generator_takes_nothing_from_the_first(hub):
    both = merge(application_set(by_label("web")), {"spec": {"generators": [by_label("web"), by_label("shop")]}})
    await hub.start(*secrets(), policy(), both, *running(), placement(), placement("shop", replicas=3))
    assert await seen_by(hub, by_label) == dict.fromkeys("abc", 1)


@pytest.mark.parametrize("generator", [by_label("{{.service}}"), by_name("{{service}}"), by_label("shop", "team")])
async def test_a_placement_that_may_be_selected_does_not_wait(hub, generator):
    new = merge(placement("shop"), {"metadata": {"labels": {"team": "shop"}}})
    await hub.start(*secrets(), policy(), application_set(generator), new)
    assert await seen_by(hub, by_label) == dict.fromkeys("abc", 4)


@pytest.mark.parametrize("is_switched_at_once", [False, True])
async def test_a_placement_that_was_created_before_the_label_was_added_takes_over_the_counts(hub, is_switched_at_once):
    await hub.start(*secrets("ab"), policy(), application_set({"list": {"elements": []}}), placement(replicas=8))
    assert await hub.decisions() == {"a": 4, "b": 4}
    await hub.bridge.stop()
    await hub.apply(*map(generated, applications({"a": 7, "b": 1})))
    await hub.apply(*[application_set(by_label("web"))] * is_switched_at_once)
    hub.bridge = await hub.launch_bridge()
    await hub.settle()
    labels = (await hub.placement())["metadata"]["labels"]
    assert (await hub.decisions(), keys.DECIDED_LABEL in labels) == ({"a": 7, "b": 1}, True)
