"""A filter that keeps a workload in the regions where its data may be."""

import argparse

from kubeadmiral_py import sdk

ANNOTATION = "example.org/data-residency"


def in_permitted_region(unit: sdk.SchedulingUnit, cluster: sdk.Cluster) -> bool | sdk.Refusal:
    """Pass the clusters in the regions that the annotation lists, or all if there is no annotation."""
    if ANNOTATION not in unit.annotations:
        return True
    permitted = unit.annotations[ANNOTATION].replace(",", " ").split()
    if not permitted:
        # Refusing every cluster would delete the workload; an error leaves it where it is.
        raise ValueError(f"annotation {ANNOTATION} names no region")
    if cluster.labels.get("region") in permitted:
        return True
    return sdk.Refusal(f"its data must stay in {' or '.join(permitted)}")


plugin = sdk.Plugin(filter=in_permitted_region)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8081)
    sdk.serve(plugin, **vars(parser.parse_args()))
