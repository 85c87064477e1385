"""The errors that a snapshot raises."""

from collections.abc import Mapping

from kubeadmiral_py.api.text import names_text
from kubeadmiral_py.errors import Error


class MisuseError(Error):
    """The call makes no sense: an unknown name, a bad count, or a revert with no fork."""


class RefusedError(Error):
    """A plugin does not let the workload onto the cluster."""

    def __init__(self, cluster: str, plugin: str, reasons: tuple[str, ...]) -> None:
        super().__init__(f"{plugin} refuses cluster {cluster}: {', '.join(reasons)}")
        self.cluster, self.plugin, self.reasons = cluster, plugin, reasons


class NoClusterError(Error):
    """No cluster passes. `refusals` has each one's reason, by name."""

    def __init__(self, refusals: Mapping[str, RefusedError]) -> None:
        reasons = [str(refusal) for refusal in refusals.values()]
        super().__init__(f"no cluster passes: {names_text(reasons, 3) or 'there is none'}")
        self.refusals = refusals
