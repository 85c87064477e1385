"""The agent, which runs in a member cluster and writes its NodeReport to the hub."""
