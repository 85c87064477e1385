"""An object that a user wants on the fleet, its manifest, and reading its placement back from that."""

import json
from dataclasses import dataclass, field

from kubeadmiral_py.api import keys, kinds
from tests.simulator.catalog import PLACEMENT, Sort

GRACE_PERIOD = 30
OUR_TURN = {keys.PENDING_CONTROLLERS: json.dumps([[keys.SCHEDULER]])}


@dataclass(eq=False)
class Object:
    """What its user has asked for so far."""

    name: str
    namespace: str
    sort: Sort
    policy: str
    replicas: int
    by_argocd: bool = False
    runs_for: int = 0  # a job's seconds
    image: int = 1  # pods of a negative one never become ready
    maximum: int = 0  # the maxReplicas of an autoscaler in each member, if it has one
    load: dict[str, int] = field(default_factory=dict)  # the pods that those autoscalers want, by cluster
    slowness: int = 1  # its pods take so many times as long as others to start
    has_label: bool = True
    survive: dict | None = None  # the arguments in its annotation
    overrides: dict[str, int] = field(default_factory=dict)  # an OverridePolicy's replicas, by cluster
    invalid: set[str] = field(default_factory=set)  # its annotations that cannot be read
    edits: set[str] = field(default_factory=set)  # "object" or "policy", until the scheduler has dealt with the edit
    forfeited: set[str] = field(default_factory=set)  # where a workload's consent covers this claim
    left_on: set[str] = field(default_factory=set)  # where it was dropped while the cluster was unready
    volumes: dict[str, int] = field(default_factory=dict)  # the most replicas that each of its clusters was given
    ended_on: set[str] = field(default_factory=set)  # where a status has shown that the job has finished

    def __post_init__(self):
        self.key = kinds.make_key(self.namespace, self.name)
        self.kind = kinds.object_kind(self.key)
        self.completions = 2 * self.replicas

    @property
    def seen_as(self):
        return PLACEMENT if self.by_argocd else self.sort

    @property
    def retains_replicas(self):
        return bool(self.maximum) and not self.by_argocd

    def autoscaled(self, cluster, replicas):
        """What a cluster runs when it is sent this count. The autoscaler acts at once, which is the worst case."""
        if not (self.maximum and replicas):
            return replicas
        return min(self.maximum, max(self.load.get(cluster, 0), 1 if self.retains_replicas else replicas))

    def is_inside(self, other):
        """Whether deleting the other object from a cluster deletes this one too."""
        if other.sort.kind == "Namespace":
            return self.namespace == other.name
        return other.sort.kind == "CustomResourceDefinition" and self.sort.kind == "Database"

    def manifest(self):
        metadata = {"labels": {keys.CLUSTER_POLICY_LABEL: self.policy}, "annotations": OUR_TURN}
        if self.retains_replicas:
            metadata["annotations"] = OUR_TURN | {keys.RETAIN_REPLICAS: "true"}
        return self.kind.manifest(self.name, self.namespace, metadata=metadata, spec={"template": self.template()})

    def template(self):
        sort = self.seen_as
        metadata = {"name": self.name} | ({"namespace": self.namespace} if self.namespace else {})
        metadata |= {"annotations": {keys.SURVIVE: json.dumps(self.survive)}} if self.survive else {}
        metadata["labels"] = {"app.kubernetes.io/part-of": self.policy}
        return {"apiVersion": sort.api_version, "kind": sort.kind, "metadata": metadata, "spec": self._spec()}

    def _spec(self):
        sort = self.seen_as
        container = {"name": "main", "resources": {"requests": {"cpu": str(self.sort.cpu)}}}
        pod = {"containers": [container]}
        if not self.by_argocd:  # Argo CD takes the rest from Git
            container["image"] = f"example.org/app:{self.image}"
            pod["terminationGracePeriodSeconds"] = GRACE_PERIOD
        if sort.mounts_claim:
            pod["volumes"] = [{"name": "data", "persistentVolumeClaim": {"claimName": "data"}}]
        template = {"template": {"spec": pod}}
        sized = {sort.replicas_field: self.replicas} | template
        return {
            "Job": sized | {"completions": self.completions},
            "PyTorchJob": {"pytorchReplicaSpecs": {"Master": {"replicas": 1} | template}},
            "CronJob": {"schedule": "0 0 1 1 *", "jobTemplate": {"spec": template}},
            "DaemonSet": template,
            "CustomResourceDefinition": {"group": "example.org", "names": {"kind": "Database", "plural": "databases"}},
        }.get(sort.kind, sized if sort.replicas_field else {})

    def written(self, manifest):
        """The replicas that the scheduler has given each cluster. A cluster with no count gets a whole copy."""
        counts = patched(manifest, f"/spec/{self.seen_as.replicas_field}")
        listed = _ours(manifest, "placements", "placement")
        return {each["cluster"]: counts.get(each["cluster"], self.replicas) for each in listed}

    def delivered(self, manifest):
        """The replicas that each cluster is sent."""
        return {name: self.overrides.get(name, count) for name, count in self.written(manifest).items()}


def patched(manifest, path):
    """The value that the scheduler's overrides give this field, by cluster."""
    clusters = _ours(manifest, "overrides", "clusters")
    return {each["cluster"]: p["value"] for each in clusters for p in each["patches"] if p["path"] == path}


def _ours(manifest, field, inner):
    return next((each[inner] for each in manifest["spec"].get(field, ()) if each["controller"] == keys.SCHEDULER), ())
