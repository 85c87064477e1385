"""LockPolicy: the annotations with which a workload may not override its policy."""

from typing import Annotated

from pydantic import AfterValidator, Field

from kubeadmiral_py.api import keys
from kubeadmiral_py.api.schema import Model


def _override(name: str) -> str:
    full = name if name in keys.OVERRIDES else keys.PREFIX + name.removeprefix("/")
    if full not in keys.OVERRIDES:
        raise ValueError(f"{name!r} is not one of {', '.join(keys.OVERRIDES)}")
    return full


class LockPolicyArgs(Model):
    annotations: list[Annotated[str, AfterValidator(_override)]] = Field(list(keys.OVERRIDES))
