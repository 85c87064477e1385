"""A backup of the API's objects, as a tool such as Velero makes and restores one; and statuses that go blank."""

import asyncio
import time
from functools import partial

from kubeadmiral_py.api import kinds, times

_KINDS = {kind.name: kind for kind in (*kinds.CUSTOM_KINDS, kinds.STATUS, kinds.CONFIG_MAP)}
_KEPT_METADATA = ("name", "namespace", "labels", "annotations")


async def wipe(live):
    """The objects go first, since a cluster that is deleted under them has really left."""
    dump = await live.dump()
    for objects in (True, False):
        chosen = (each for each in dump if (each["kind"] == kinds.OBJECT.name) == objects)
        await asyncio.gather(*(live.client.delete(_KINDS[each["kind"]], kinds.key_of(each)) for each in chosen))


def restoring(live, dump, chance, *, statuses):
    """The steps of a restore, in a random order. Without `statuses`, clusters report only once all else is back."""
    steps, reports = [], []
    for manifest in chance.sample(dump, len(dump)):
        bare = {field: value for field, value in manifest.items() if field != "status"}
        bare["metadata"] = {field: value for field, value in manifest["metadata"].items() if field in _KEPT_METADATA}
        steps.append(partial(live.apply, bare))
        if manifest["kind"] == kinds.CLUSTER.name:
            (steps if statuses else reports).append(partial(report, live, manifest))
    return steps + chance.sample(reports, len(reports))


async def report(live, cluster):
    await _set_status(live, cluster, cluster["status"])


def blankings(status):
    """Merge patches, each of which leaves too little of a cluster's status to go by."""
    joined, ready = ([each for each in status["conditions"] if each["type"] == name] for name in ("Joined", "Ready"))
    unready = [*joined, ready[0] | {"status": "False", "lastTransitionTime": times.format_time(time.time())}]
    return [
        None,
        {"conditions": None},
        {"conditions": joined},
        {"conditions": ready},
        {"conditions": [joined[0] | {"status": "Unknown"}, *ready]},
        {"resources": None},
        {"conditions": unready, "apiResourceTypes": None},
        {"conditions": unready, "resources": None},
        {"conditions": joined, "apiResourceTypes": None, "resources": None},
    ]


async def blank(live, cluster, blanking):
    await _set_status(live, cluster, blanking)


async def _set_status(live, cluster, patch):
    await live.client.patch(kinds.CLUSTER, kinds.key_of(cluster), {"status": patch}, status=True)
