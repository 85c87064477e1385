"""What `kubeadmiral_py.snapshot` exports."""
