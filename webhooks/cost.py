"""A score that prefers the clusters where a CPU costs least."""

import argparse

from kubeadmiral_py import sdk

ZONE = "topology.kubernetes.io/zone"
# Made-up prices of one CPU for an hour.
PRICES = {"eu-a": 0.050, "eu-b": 0.040, "us-a": 0.032, "us-b": 0.020}


def cheapness(unit: sdk.SchedulingUnit, cluster: sdk.Cluster) -> int:
    """100 in the cheapest zone, 50 at twice its price, and 0 where the price is unknown."""
    price = PRICES.get(cluster.labels.get(ZONE, ""))
    return 0 if price is None else round(100 * min(PRICES.values()) / price)


plugin = sdk.Plugin(score=cheapness)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8082)
    sdk.serve(plugin, **vars(parser.parse_args()))
