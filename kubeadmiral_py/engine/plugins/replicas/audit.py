"""Saying so when the counts miss the total or a bound, as KubeAdmiral's rules sometimes do."""

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.text import few, for_each
from kubeadmiral_py.engine.framework.cycle_state import Workload


def misses(workload: Workload, selected: list[str], counts: dict[str, int], pending: int = 0) -> list[str]:
    """A warning, with its likely cause, for each way in which the counts miss the total or a bound."""
    settings, migration, total = workload.settings, workload.migration, workload.total or 0
    listed, placed = settings.listed, sum(counts.values())
    if settings.binpack and migration.scheduled:
        cause = "Binpack is waiting for the member clusters' reports"
    elif settings.avoid_disruption and workload.current:
        cause = "avoidDisruption leaves running replicas where they are"
    else:
        cause = "other bounds come first"

    found = []
    if placed + pending < total:
        weightless = not settings.binpack and listed.weights and not all(map(listed.weights.get, selected))
        if weightless:
            idle = few([name for name in selected if not listed.weights.get(name)])
            why = f"{settings.source(keys.PLACEMENTS)} gives weight 0 to {idle}, and no other may take more"
        else:
            why = f"no selected cluster may take more ({few(selected)}); `explain` shows the limit of each"
        found.append(f"only {placed} of {total} replicas are placed: {cause if migration.scheduled else why}")
    elif placed > total and not migration.estimates:
        found.append(f"{placed} replicas are placed for {total} wanted: {cause}")
    if listed.clusters or migration.limits:
        source, missed = settings.source(keys.PLACEMENTS), {}
        for name in selected:
            count = counts.get(name, 0)
            most = min(listed.maximums.get(name, count), migration.limits.get(name, count))
            if count > most:
                by = source if most == listed.maximums.get(name) else f"annotation {keys.MIGRATION}"
                missed[name] = f"{name} has {count} replicas, above its maximum of {most} in {by}"
            elif count < listed.minimums.get(name, 0):
                missed[name] = f"{name} has {count} replicas, below its minimum of {listed.minimums[name]} in {source}"
        found += for_each(list(missed), lambda name: f"{missed[name]}: {cause}")
    return found
