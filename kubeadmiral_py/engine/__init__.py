"""Every scheduling rule. It has no I/O and no clock: the time is an argument.

This is the engine's facade: other packages import from here, and never from the modules below. Start reading at
`reconcile/decide.py`; docs/architecture.md has the map.
"""

from kubeadmiral_py.engine.formats import fleet_revision, pending_controllers, trigger_record
from kubeadmiral_py.engine.formats.fleet_revision import FleetRevision
from kubeadmiral_py.engine.formats.trigger_record import StoredRecord
from kubeadmiral_py.engine.framework.cycle_state import CycleState
from kubeadmiral_py.engine.framework.interfaces import Steps, Verdict
from kubeadmiral_py.engine.model import migration, update
from kubeadmiral_py.engine.model.entries import Counts
from kubeadmiral_py.engine.model.federated import FederatedObject
from kubeadmiral_py.engine.model.fleet import Fleet, FleetIndex, Mask
from kubeadmiral_py.engine.model.policy import Policy
from kubeadmiral_py.engine.model.settings import Settings, with_overrides
from kubeadmiral_py.engine.model.template import Template
from kubeadmiral_py.engine.model.type_config import TypeConfig
from kubeadmiral_py.engine.plugins import basic, registry
from kubeadmiral_py.engine.plugins.affinity import first_problem
from kubeadmiral_py.engine.plugins.profile_builder import STAGES, Profile
from kubeadmiral_py.engine.plugins.replicas.kubeadmiral.weights import spread_weights
from kubeadmiral_py.engine.plugins.replicas.proportional import Proportional
from kubeadmiral_py.engine.plugins.replicas.room import fitting, room_of
from kubeadmiral_py.engine.reconcile.decide import decide
from kubeadmiral_py.engine.reconcile.decision import HELD_REASON, SCHEDULE_REASON, Decision, Notice, Status
from kubeadmiral_py.engine.reconcile.resolve import ResolvedObject
from kubeadmiral_py.engine.reconcile.steps import DEFAULT_OPTIONS, DecideOptions
from kubeadmiral_py.engine.scheduler import pipeline
from kubeadmiral_py.engine.scheduler.trace import Timing, Trace
from kubeadmiral_py.engine.simulation import faults, pools
from kubeadmiral_py.engine.state.checkpoints import Checkpoint, Shard, shard_of
from kubeadmiral_py.engine.store import parsing
from kubeadmiral_py.engine.store.parsing import Unreadable
from kubeadmiral_py.engine.store.world import Options, World

__all__ = [
    "DEFAULT_OPTIONS",
    "HELD_REASON",
    "SCHEDULE_REASON",
    "STAGES",
    "Checkpoint",
    "Counts",
    "CycleState",
    "DecideOptions",
    "Decision",
    "FederatedObject",
    "Fleet",
    "FleetIndex",
    "FleetRevision",
    "Mask",
    "Notice",
    "Options",
    "Policy",
    "Profile",
    "Proportional",
    "ResolvedObject",
    "Settings",
    "Shard",
    "Status",
    "Steps",
    "StoredRecord",
    "Template",
    "Timing",
    "Trace",
    "TypeConfig",
    "Unreadable",
    "Verdict",
    "World",
    "basic",
    "decide",
    "faults",
    "first_problem",
    "fitting",
    "fleet_revision",
    "migration",
    "parsing",
    "pending_controllers",
    "pipeline",
    "pools",
    "registry",
    "room_of",
    "shard_of",
    "spread_weights",
    "trigger_record",
    "update",
    "with_overrides",
]
