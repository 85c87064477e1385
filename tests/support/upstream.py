"""KubeAdmiral's CRDs, which are not part of this project. Tests compare with them if they lie beside the checkout."""

from pathlib import Path

import pytest
import yaml

_DIRECTORY = Path(__file__).parents[3] / "shared" / "upstream-crds"
is_present = pytest.mark.skipif(not _DIRECTORY.is_dir(), reason="KubeAdmiral's CRDs are not in ../shared/upstream-crds")


def definitions():
    return [found for path in _DIRECTORY.glob("*.yaml") for found in yaml.safe_load_all(path.read_text()) if found]
