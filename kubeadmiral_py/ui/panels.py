"""The page's side panels: the explanation of a workload, and the preview of a drain."""

from kubeadmiral_py.api.kinds import Manifest
from kubeadmiral_py.inspect import explanation_text
from kubeadmiral_py.inspect.explanation import explain
from kubeadmiral_py.inspect.runner import Runner
from kubeadmiral_py.manifests import names
from kubeadmiral_py.ui.overview import Overview
from kubeadmiral_py.ui.reading import Reading, run_in_thread
from kubeadmiral_py.whatif import page
from kubeadmiral_py.whatif.simulation import Outage, Simulation

_SHOWN_APART = ("Problem", "Move")


async def explained(overview: Overview, name: str) -> Manifest:
    """The JSON for a workload's panel. `name` takes the same forms as in the `explain` command."""
    workload = overview.workloads[names.object_key(overview.world, name)]
    explanation = await run_in_thread(overview.reading, lambda runner: explain(runner, workload.key))
    return {
        "workload": overview.workload(workload),
        "problems": list(map(overview.problem, workload.problems)),
        "moves": [overview.move(workload.move)] if workload.move else [],
        "facts": [fact for fact in explanation_text.facts(explanation) if fact[0] not in _SHOWN_APART],
        "tables": [table._asdict() for table in explanation_text.tables(explanation)],
    }


def drain_page(reading: Reading, runner: Runner, cluster: str) -> str:
    names.cluster(runner.world, cluster)  # refuse a wrong name before the long work
    outage = Outage(drained=(cluster,))
    effects = Simulation(reading.inventory(runner.world), runner, lambda keys, _: keys).run(outage)
    effects.input = effects.input._replace(errors=reading.unread)  # this also names the kinds that we could not list
    return page.render(effects, outage.steps(), reading.now, None)
