"""A global scheduler for fleets of Kubernetes clusters."""
