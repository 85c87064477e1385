"""The names of the labels, annotations and resources that the scheduler reads and writes."""

PREFIX = "kubeadmiral.io/"
SCHEDULER = PREFIX + "global-scheduler"
FOLLOWER_CONTROLLER = PREFIX + "follower-controller"
CLAIM_KEEPER = PREFIX + "claim-keeper"  # the controller name of our second placement entry, which only claims have
SYSTEM_NAMESPACE = "kube-admiral-system"

POLICY_LABEL = PREFIX + "propagation-policy-name"
CLUSTER_POLICY_LABEL = PREFIX + "cluster-propagation-policy-name"
POLICY_LABELS = (POLICY_LABEL, CLUSTER_POLICY_LABEL)
OVERRIDE_POLICY_LABELS = (PREFIX + "override-policy-name", PREFIX + "cluster-override-policy-name")
BOOKKEEPING_LABEL = PREFIX + "scheduler-bookkeeping"

SCHEDULING_MODE = PREFIX + "scheduling-mode"
STICKY_CLUSTER = PREFIX + "sticky-cluster"
CLUSTER_SELECTOR = PREFIX + "clusterSelector"
TOLERATIONS = PREFIX + "tolerations"
MAX_CLUSTERS = PREFIX + "maxClusters"
PLACEMENTS = PREFIX + "placements"
AFFINITY = PREFIX + "affinity"
OVERRIDES = (SCHEDULING_MODE, STICKY_CLUSTER, CLUSTER_SELECTOR, TOLERATIONS, MAX_CLUSTERS, PLACEMENTS, AFFINITY)

NO_SCHEDULING = PREFIX + "no-scheduling"
FOLLOWS_OBJECT = PREFIX + "follows-object"
DRY_RUN = PREFIX + "dry-run"
MIGRATION = PREFIX + "migration-configuration"
RETAIN_REPLICAS = PREFIX + "retain-replicas"
USER_ANNOTATIONS = (*OVERRIDES, NO_SCHEDULING, FOLLOWS_OBJECT, DRY_RUN, MIGRATION, RETAIN_REPLICAS)

PENDING_CONTROLLERS = PREFIX + "pending-controllers"
AUTO_MIGRATION_INFO = PREFIX + "auto-migration-info"
APPLIED_MIGRATION = PREFIX + "applied-migration-configuration"
TRIGGERS = PREFIX + "scheduling-triggers"
DEFERRED_REASONS = PREFIX + "scheduling-deferred-reasons"
SCHEDULING = PREFIX + "scheduling"
PENDING_REPLICAS = PREFIX + "pending-replicas"
RESERVED_REPLICAS = PREFIX + "reserved-replicas"
ORDINAL_BLOCK_SIZE = PREFIX + "ordinal-block-size"
FAILED_OVER_FROM = PREFIX + "failed-over-from"
UNHEALTHY = PREFIX + "unhealthy"
FOLLOWER_SCHEDULING = "internal." + PREFIX + "enable-follower-scheduling"
UNSCHEDULABLE_THRESHOLD = "internal." + PREFIX + "pod-unschedulable-threshold"
PLACED_REQUEST = PREFIX + "placed-request"
SPARE_REPLICAS = PREFIX + "spare-replicas"
GROUP_MOVE = PREFIX + "group-move"
MOVE = PREFIX + "move"
LEFT_BEHIND = PREFIX + "left-behind"
RAISED_FLOORS = PREFIX + "raised-floors"
HELD = PREFIX + "held"
IDLE_VOLUMES = PREFIX + "idle-volumes"
KEPT_CLAIM = PREFIX + "kept-claim"
OVERSTAY = PREFIX + "overstay"  # release 4849b1f wrote it in place of HELD
FINISHED = PREFIX + "finished"
WAITING = PREFIX + "waiting"
SUSPENDED = PREFIX + "suspended"
LINGERING = PREFIX + "lingering"
PREEMPTING = PREFIX + "preempting"
PREEMPTED = PREFIX + "preempted"
# A person or a command puts these on a federated object, and the scheduler removes them once it has acted.
REBALANCE = PREFIX + "rebalance"
DISCARD_COPIES = PREFIX + "discard-copies"

AUTOSCALED = PREFIX + "autoscaled"
POD_SETS = PREFIX + "pod-sets"
SURVIVE = PREFIX + "survive"
STATEFUL = PREFIX + "stateful"
PREEMPTIBLE = PREFIX + "preemptible"
DEFAULT_PROFILE = PREFIX + "default-profile"
DRAIN_TAINT = PREFIX + "drain"
CORDON_TAINT = PREFIX + "cordon"

# An ApplicationSet's template puts the first two on its Applications, and the Argo CD bridge writes the others.
PLACEMENT_LABEL = PREFIX + "placement"
APPLICATION_REPLICAS = PREFIX + "replicas"
APPLICATION_KINDS = PREFIX + "application-kinds"
LAST_DECISIONS = PREFIX + "last-decisions"
DECIDED_LABEL = PREFIX + "decided"
REPORTED_REQUESTS = PREFIX + "reported-requests"
ARGOCD_CLUSTER = PREFIX + "argocd-cluster"

CPU = "cpu"
MEMORY = "memory"
EPHEMERAL_STORAGE = "ephemeral-storage"
PODS = "pods"
GPU = "nvidia.com/gpu"
KATALYST_CPU = "resource.katalyst.kubewharf.io/reclaimed_millicpu"
KATALYST_RESOURCES = (
    KATALYST_CPU,
    "resource.katalyst.kubewharf.io/reclaimed_memory",
    "resource.katalyst.kubewharf.io/net_bandwidth",
)
