"""Every scheduling rule. It has no I/O and no clock: the time is an argument.

This is the engine's facade: other packages import from here, and never from the modules below. Start reading at
`reconcile/decide.py`; docs/architecture.md has the map.
"""

from kubeadmiral_py.api.workload_kinds import ObjectClass
from kubeadmiral_py.engine.diagnosis.diagnose import Diagnosis, diagnose
from kubeadmiral_py.engine.diagnosis.screening import PlacedReplicas
from kubeadmiral_py.engine.diagnosis.shortage import Preview
from kubeadmiral_py.engine.formats import (
    application_kinds,
    fleet_revision,
    held,
    kept_claim,
    moves,
    pending_controllers,
    stored_annotations,
    trigger_record,
)
from kubeadmiral_py.engine.formats.application_kinds import Contents
from kubeadmiral_py.engine.formats.checkpoint import Checkpoint, Shard, shard_of
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.held import Rule
from kubeadmiral_py.engine.formats.trigger_record import StoredRecord
from kubeadmiral_py.engine.framework.constraints import Verdict
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.hooks import Disruption, Permit
from kubeadmiral_py.engine.framework.interfaces import Steps
from kubeadmiral_py.engine.framework.problem import Problem, ProblemKind
from kubeadmiral_py.engine.framework.profile import STAGES, Profile
from kubeadmiral_py.engine.framework.result import (
    LEFT_BEHIND_REASON,
    SCHEDULE_REASON,
    STALLED_REASON,
    STANDING_REASONS,
    Notice,
)
from kubeadmiral_py.engine.framework.strategy import Assignment
from kubeadmiral_py.engine.guard import followed_claims, holds, supporting
from kubeadmiral_py.engine.guard.availability import availability
from kubeadmiral_py.engine.guard.guard import Guard
from kubeadmiral_py.engine.guard.move_progress import Progress
from kubeadmiral_py.engine.model import migration, update
from kubeadmiral_py.engine.model.classes import consent, containers_needed, provided_container
from kubeadmiral_py.engine.model.demand import Demand
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject, namespace_of
from kubeadmiral_py.engine.model.finished import finished_on
from kubeadmiral_py.engine.model.fleet import Fleet, FleetIndex, Mask
from kubeadmiral_py.engine.model.node_report import GOOD_FOR, NodeReport
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.running import running
from kubeadmiral_py.engine.model.settings import Settings, with_overrides
from kubeadmiral_py.engine.model.status import CollectedStatus, Delivery
from kubeadmiral_py.engine.model.template import Template
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.model.unreadable import Unreadable
from kubeadmiral_py.engine.plugins import basic, builtin
from kubeadmiral_py.engine.plugins.affinity import first_problem, meeting_all
from kubeadmiral_py.engine.plugins.eviction_limit import EVICTION_WINDOW, EvictionLimit
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.weights import spread_weights
from kubeadmiral_py.engine.plugins.replicas.proportional import Proportional
from kubeadmiral_py.engine.plugins.replicas.room import look_at_nodes, room_of, withheld
from kubeadmiral_py.engine.reconcile.decide import decide
from kubeadmiral_py.engine.reconcile.decision import DEFAULT_OPTIONS, DecideOptions, Decision, Status
from kubeadmiral_py.engine.reconcile.evidence import NoEvidenceError
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.reconcile.waiting import Wait, WaitChecker
from kubeadmiral_py.engine.scheduler.selection import Selection
from kubeadmiral_py.engine.scheduler.stages import filter_score_select, run_filters
from kubeadmiral_py.engine.scheduler.trace import Timing
from kubeadmiral_py.engine.sharing.entitlements import Entitlements
from kubeadmiral_py.engine.sharing.line import WaitingLine, lacking
from kubeadmiral_py.engine.sharing.order import ServingOrder
from kubeadmiral_py.engine.sharing.usage import Usage, per_replica
from kubeadmiral_py.engine.simulation import faults, on_nodes, pools, trial
from kubeadmiral_py.engine.state.assume_cache import Rank
from kubeadmiral_py.engine.state.capacity import less
from kubeadmiral_py.engine.state.checkpoints import covers
from kubeadmiral_py.engine.state.restores import LONGEST_RESTORE
from kubeadmiral_py.engine.store import parsing
from kubeadmiral_py.engine.store.affected import QueueClass
from kubeadmiral_py.engine.store.stores import Options
from kubeadmiral_py.engine.store.watched_kinds import WATCHED_KINDS, bookkeeping_role
from kubeadmiral_py.engine.store.world import World
