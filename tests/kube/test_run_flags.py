"""`run` takes the arguments of KubeAdmiral's controller manager."""

import subprocess
import sys
from pathlib import Path


def test_flags_with_no_effect_are_accepted_and_named(tmp_path):
    flags = ["--create-crds-for-ftcs=true", "--enable-profiling", "--klog-v", "4", "--controllers=*,-scheduler"]
    command = [Path(sys.executable).with_name("kubeadmiral-py"), "run", *flags, f"--kubeconfig={tmp_path}/none"]
    warning, error = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    assert warning.endswith('no effect here flags="--create-crds-for-ftcs --enable-profiling --controllers --klog-v"')
    assert error == f"error: kubeconfig {tmp_path}/none does not exist"
