"""Fleets whose names are as long, and as hard to compress, as Kubernetes allows."""

import hashlib

from kubeadmiral_py.api.cluster import Hashes
from kubeadmiral_py.engine import FleetRevision


def long_names(count):
    return [hashlib.shake_128(b"%d" % number).hexdigest(127)[:253] for number in range(count)]


def revision_of(count):
    return FleetRevision.of(dict.fromkeys(long_names(count), Hashes("3958725881", "913756753", "1788218475")))
