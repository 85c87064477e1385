"""Real control planes on loopback, a hub and perhaps members, for trying the scheduler and for testing it."""
