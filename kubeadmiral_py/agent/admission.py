"""The kinds, besides nodes and pods, that can keep a pod from starting. The agent need not have access to them."""

from kubeadmiral_py.agent import devices, namespaces
from kubeadmiral_py.agent.watching import Reader
from kubeadmiral_py.api.kinds import Kind

NAMESPACE_BYTES = 100_000  # the most that a report spends on namespaces, on top of its nodes

QUOTA = Kind("ResourceQuota", "resourcequotas", True, "v1")
LIMIT_RANGE = Kind("LimitRange", "limitranges", True, "v1")
DEVICE_CLASS = Kind("DeviceClass", "deviceclasses", False, "resource.k8s.io/v1")
SLICE = Kind("ResourceSlice", "resourceslices", False, "resource.k8s.io/v1")
CLAIM = Kind("ResourceClaim", "resourceclaims", True, "resource.k8s.io/v1")

READERS: dict[Kind, Reader] = {
    QUOTA: namespaces.read_quota,
    LIMIT_RANGE: namespaces.read_limit_range,
    DEVICE_CLASS: devices.read_class,
    SLICE: devices.read_slice,
    CLAIM: devices.read_claim,
}
