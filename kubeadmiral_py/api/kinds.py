"""The kinds that the scheduler handles, and how objects and types are named."""

from dataclasses import dataclass
from typing import Any, NamedTuple

Manifest = dict[str, Any]

GROUP = "core.kubeadmiral.io"
VERSION = "v1alpha1"
API_VERSION = f"{GROUP}/{VERSION}"


@dataclass(frozen=True, eq=False)
class Kind:
    """A kind of resource, with what is needed to build its URLs and manifests."""

    name: str
    plural: str
    namespaced: bool = False
    api_version: str = API_VERSION

    def manifest(self, name: str, namespace: str = "", **fields: Any) -> Manifest:
        metadata = {"name": name, "namespace": namespace} if namespace else {"name": name}
        metadata |= fields.pop("metadata", {})
        return {"apiVersion": self.api_version, "kind": self.name, "metadata": metadata, **fields}


OBJECT = Kind("FederatedObject", "federatedobjects", namespaced=True)
CLUSTER_OBJECT = Kind("ClusterFederatedObject", "clusterfederatedobjects")
POLICY = Kind("PropagationPolicy", "propagationpolicies", namespaced=True)
CLUSTER_POLICY = Kind("ClusterPropagationPolicy", "clusterpropagationpolicies")
CLUSTER = Kind("FederatedCluster", "federatedclusters")
TYPE_CONFIG = Kind("FederatedTypeConfig", "federatedtypeconfigs")
PROFILE = Kind("SchedulingProfile", "schedulingprofiles")
WEBHOOK = Kind("SchedulerPluginWebhookConfiguration", "schedulerpluginwebhookconfigurations")

# KubeAdmiral's status controller writes these, under each federated object's name. They are optional.
STATUS = Kind("CollectedStatus", "collectedstatuses", namespaced=True)
CLUSTER_STATUS = Kind("ClusterCollectedStatus", "clustercollectedstatuses")

# Our own kinds, which are optional too.
OUR_API_VERSION = "scheduler.kubeadmiral.io/v1alpha1"
NODE_REPORT = Kind("NodeReport", "nodereports", False, OUR_API_VERSION)
WORKLOAD_REPORT = Kind("WorkloadReport", "workloadreports", False, OUR_API_VERSION)  # only the bridge reads it
PLACEMENT_LIMIT = Kind("PlacementLimit", "placementlimits", True, OUR_API_VERSION)
PLACEMENT = Kind("Placement", "placements", True, OUR_API_VERSION)  # the scheduler sees only its federated object
DELETION_PERMIT = Kind("DeletionPermit", "deletionpermits", True, OUR_API_VERSION)  # only the API server reads it
PRIORITY_CLASS = Kind("PriorityClass", "priorityclasses", False, "scheduling.k8s.io/v1")
CLAIM_TEMPLATE = Kind("ResourceClaimTemplate", "resourceclaimtemplates", True, "resource.k8s.io/v1")

STATUSES = (STATUS, CLUSTER_STATUS)
OBJECTS = (OBJECT, CLUSTER_OBJECT)
POLICIES = (POLICY, CLUSTER_POLICY)
CUSTOM_KINDS = (TYPE_CONFIG, CLUSTER, WEBHOOK, PROFILE, *POLICIES, *OBJECTS)
OPTIONAL_KINDS = (*STATUSES, NODE_REPORT, WORKLOAD_REPORT, PLACEMENT_LIMIT, PLACEMENT, DELETION_PERMIT)
BY_NAME = {kind.name: kind for kind in (*CUSTOM_KINDS, *STATUSES, NODE_REPORT, PLACEMENT_LIMIT)}

CONFIG_MAP = Kind("ConfigMap", "configmaps", True, "v1")
EVENT = Kind("Event", "events", True, "v1")
NAMESPACE = Kind("Namespace", "namespaces", False, "v1")
NODE = Kind("Node", "nodes", False, "v1")
POD = Kind("Pod", "pods", True, "v1")
DEPLOYMENT = Kind("Deployment", "deployments", True, "apps/v1")
STATEFUL_SET = Kind("StatefulSet", "statefulsets", True, "apps/v1")
AUTOSCALER = Kind("HorizontalPodAutoscaler", "horizontalpodautoscalers", True, "autoscaling/v2")
SECRET = Kind("Secret", "secrets", True, "v1")
APPLICATION = Kind("Application", "applications", True, "argoproj.io/v1alpha1")
APPLICATION_SET = Kind("ApplicationSet", "applicationsets", True, APPLICATION.api_version)
LEASE = Kind("Lease", "leases", True, "coordination.k8s.io/v1")
CRD = Kind("CustomResourceDefinition", "customresourcedefinitions", False, "apiextensions.k8s.io/v1")


class TypeId(NamedTuple):
    """The `apiVersion` and `kind` of a workload, which pick its FederatedTypeConfig."""

    api_version: str
    kind: str

    @classmethod
    def of(cls, group: str, version: str, kind: str) -> "TypeId":
        return cls(f"{group}/{version}" if group else version, kind)

    @property
    def group(self) -> str:
        return self.api_version.rpartition("/")[0]


def make_key(namespace: str, name: str) -> str:
    """`namespace/name`, or the name alone for a cluster-wide object."""
    return f"{namespace}/{name}" if namespace else name


def split_key(key: str) -> tuple[str, str]:
    namespace, _, name = key.rpartition("/")
    return namespace, name


def key_of(manifest: Manifest) -> str:
    metadata = manifest["metadata"]
    return make_key(metadata.get("namespace") or "", metadata["name"])


def object_kind(key: str) -> Kind:
    return OBJECT if "/" in key else CLUSTER_OBJECT


def policy_kind(key: str) -> Kind:
    return POLICY if "/" in key else CLUSTER_POLICY
