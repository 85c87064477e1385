"""Moving workloads without downtime, and not moving them without cause."""
