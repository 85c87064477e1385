"""The implementation of `kubeadmiral_py.sdk`."""
