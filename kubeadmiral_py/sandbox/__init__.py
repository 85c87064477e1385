"""A real etcd and kube-apiserver on loopback, for trying the scheduler and for testing it."""
