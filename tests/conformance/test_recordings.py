import json

import pytest

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.mergepatch import merge
from kubeadmiral_py.engine.store.world import Options
from kubeadmiral_py.offline import report
from kubeadmiral_py.offline.files import Document
from kubeadmiral_py.offline.inventory import Inventory
from kubeadmiral_py.offline.runner import Runner
from tests.support import recordings
from tests.support.build import annotation


def one_pass(state, options):
    inventory = Inventory(options)
    inventory.add(Document("world", manifest) for manifest in state.values())
    with Runner(inventory.world, recordings.RECORDED_AT) as runner:
        rows = [report.row_for(runner, key, decision) for key, decision in runner.reconcile_all()]
    return {recordings.identity(manifest): manifest for manifest in report.written(inventory, rows)}


def as_json(record):
    return json.loads(record) if record and record.startswith("{") else record


@pytest.mark.parametrize("mode", ["own", "takeover", "rollback"])
@pytest.mark.parametrize("name", recordings.WORLDS)
def test_answers_are_kubeadmirals(name, mode):
    """In `rollback`, every third step converts the records that the two before it wrote in our format."""
    world, state = recordings.load(name), {}
    for number, step in enumerate(world["steps"]):
        state |= {recordings.identity(manifest): manifest for manifest in step["apply"]}
        for key, patch in recordings.patches(step, state):
            state[key] = merge(state[key], patch)
        for manifest in step["delete"]:
            del state[recordings.identity(manifest)]

        converting = mode == "rollback" and number % 3 == 0
        state |= one_pass(state, Options(bool(world["flags"]), upstream_triggers=converting))

        for key, expected in step["expect"].items():
            assert recordings.answer(state[key]) == expected, (step["note"], key)
            if converting:
                ours = as_json(annotation(state[key], keys.TRIGGERS))
                assert ours == as_json(step["triggers"].get(key)), (step["note"], key)
            if mode == "takeover":
                state[key] = recordings.with_record(state[key], step["triggers"].get(key))
