"""The real Argo CD from conda-forge, run beside the sandbox's hub, for the demo and the tests."""
