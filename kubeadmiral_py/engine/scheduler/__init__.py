"""One scheduling cycle: filter, score, select and assign replicas."""
