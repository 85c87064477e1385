"""An error can cross to another process, as it does from a pool of workers that use the snapshot."""

import importlib
import inspect
import pickle
import pkgutil

import pytest

import kubeadmiral_py
from kubeadmiral_py.errors import Error
from kubeadmiral_py.snapshot import NoClusterError, RefusedError

ARGUMENTS = {"status": 409, "reasons": ("full", "far"), "refusals": {}}


def exception_classes():
    for found in pkgutil.walk_packages(kubeadmiral_py.__path__, "kubeadmiral_py."):
        if not found.name.endswith("__main__"):
            for _, member in inspect.getmembers(importlib.import_module(found.name), inspect.isclass):
                if issubclass(member, BaseException) and member.__module__ == found.name:
                    yield member


@pytest.mark.parametrize("kind", list(exception_classes()), ids=lambda kind: kind.__name__)
def test_every_exception_pickles(kind):
    names = list(inspect.signature(kind.__init__).parameters)[1:]
    error = kind(*(ARGUMENTS.get(name, name) for name in names))
    error.add_note("noted")
    copy = pickle.loads(pickle.dumps(error))
    assert (type(copy), str(copy), copy.args, vars(copy)) == (kind, str(error), error.args, vars(error))


def test_the_errors_within_an_error_come_along():
    assert {Error, NoClusterError} < set(exception_classes())
    copy = pickle.loads(pickle.dumps(NoClusterError({"a": RefusedError("a", "Fit", ("full",))})))
    assert copy.refusals["a"].reasons == ("full",)
