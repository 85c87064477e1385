"""The root of the exception tree, and the errors that more than one layer raises."""


class Error(Exception):
    """A failure whose message is written for the user."""


class InputError(Error):
    """A manifest, value or argument cannot be read."""


class SchedulingError(Error):
    """An attempt to schedule failed. The placement stays as it is."""
