"""Hypothesis settings and strategies that the property tests share."""

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st


def examples(count):
    """The same examples on every run, however busy the machine is."""
    return settings(
        max_examples=count, derandomize=True, deadline=None, database=None, suppress_health_check=[HealthCheck.too_slow]
    )


def one_of(*values):
    """Shrinks towards the first. A value that is repeated is likelier."""
    return st.sampled_from(values)


def mostly(usual, rare):
    return one_of(usual, usual, usual, usual, rare)


def for_each(names, strategy):
    """A dictionary with a value for each name."""
    return st.fixed_dictionaries(dict.fromkeys(names, strategy))


def sequences(strategy, longest):
    """Lists of up to `longest`. `st.lists` alone favours short ones, and a history needs time to go wrong."""
    lengths = st.integers(1, longest) | st.just(longest)
    return lengths.flatmap(lambda length: st.lists(strategy, min_size=length, max_size=length))
