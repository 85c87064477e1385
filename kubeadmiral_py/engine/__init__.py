"""Every scheduling rule. It has no I/O and no clock: the time is an argument."""
