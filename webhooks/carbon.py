"""A kube-scheduler extender that places pods by the carbon intensity of a zone's power."""

import argparse

from kubeadmiral_py import sdk

ZONE = "topology.kubernetes.io/zone"
ANNOTATION = "example.org/max-carbon"
# Made-up grams of CO2 for a kWh. An unknown zone counts as the worst.
INTENSITY = {"eu-a": 300, "eu-b": 50, "us-a": 400, "us-b": 700}
WORST = 1000


def intensity(node: sdk.Node) -> int:
    return INTENSITY.get(node.labels.get(ZONE, ""), WORST)


def within_limit(pod: sdk.Pod, node: sdk.Node) -> bool | sdk.Refusal:
    """Refuse a node whose power is dirtier than the pod's annotation allows."""
    limit = int(pod.annotations.get(ANNOTATION, WORST))
    if intensity(node) <= limit:
        return True
    return sdk.Refusal(f"its power emits more than {limit} g/kWh")


def cleanness(pod: sdk.Pod, node: sdk.Node) -> int:
    """From 0 for the dirtiest power to 10 for the cleanest."""
    return 10 * (WORST - intensity(node)) // WORST


def record(binding: sdk.Binding) -> None:
    """Print the choice. This creates no Binding, so kube-scheduler must not be given the bind verb."""
    print(f"{binding.pod_namespace}/{binding.pod_name} goes to {binding.node}", flush=True)


extender = sdk.Extender(filter=within_limit, prioritize=cleanness, bind=record)

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--host", default="127.0.0.1")
    parser.add_argument("--port", type=int, default=8083)
    sdk.serve(extender, **vars(parser.parse_args()))
