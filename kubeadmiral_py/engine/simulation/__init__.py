"""Trying a change without making it: faults, and emptying a pool's last cluster."""
