"""The real kubectl."""

from kubeadmiral_py.sandbox import programs


def directory():
    version = programs.KUBERNETES_VERSION
    return programs.installed(f"kubectl-{version}", f"kubernetes-client =={version}")
