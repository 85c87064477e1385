"""An inventory read from a control plane. It only lists."""

import asyncio

from kubeadmiral_py.api import keys, kinds
from kubeadmiral_py.engine import Options, parsing
from kubeadmiral_py.kube.client import Scope, connect
from kubeadmiral_py.kube.reflector import Item, cannot_read
from kubeadmiral_py.kube.transport import ApiError
from kubeadmiral_py.offline.inventory import Inventory

_ORIGIN = "control plane"
# List objects before clusters. The other way round, a cluster that joined in between would seem to have left.
_SCOPES = (
    *map(Scope, reversed(kinds.CUSTOM_KINDS)),
    Scope(kinds.CONFIG_MAP, keys.SYSTEM_NAMESPACE, keys.BOOKKEEPING_LABEL),
)


def read(kubeconfig: str | None, options: Options, context: str | None = None) -> Inventory:
    """List all that the scheduler reads, its checkpoints included, into a new inventory."""
    inventory = Inventory(options)
    asyncio.run(_fill(inventory, kubeconfig, context))
    return inventory


async def _fill(inventory: Inventory, kubeconfig: str | None, context: str | None) -> None:
    async with connect(kubeconfig, context=context) as client:
        for scope in _SCOPES:
            try:
                async for page in client.pages(scope):
                    for item in map(Item.of, page.items):
                        value = parsing.parse_live(scope.kind, item.body)
                        inventory.keep_encoded(_ORIGIN, scope.kind, item.key, bytes(item.body), value)
            except ApiError as error:
                raise cannot_read(scope.kind, error) from None
