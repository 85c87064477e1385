import pytest

from kubeadmiral_py.api import gojson, quantity, times
from kubeadmiral_py.api.selectors import Requirement, Toleration, expression_problem, parse_integer
from kubeadmiral_py.api.text import printable


@pytest.mark.parametrize(
    ("resource", "text", "amount"),
    [
        ("cpu", "0.5", 500),
        ("cpu", "100u", 1),
        ("cpu", "-7", -7000),
        ("cpu", 0.1, 100),
        ("memory", "1.5Gi", 3 * 2**29),
        ("memory", "1e9", 10**9),
        ("memory", "1E", 10**18),
        ("memory", "1500m", 2),
        ("memory", "100Ei", 2**63 - 1),
    ],
)
def test_quantities_round_up_to_their_unit(resource, text, amount):
    assert quantity.in_units(resource, quantity.nanos(text)) == amount


@pytest.mark.parametrize("text", ["", "1K", "1GB", "1 Gi", "1e1.5", "1e999999999", "1_0", "NaN", True, "9" * 500])
def test_what_is_not_a_quantity_is_refused(text):
    with pytest.raises(ValueError, match="is not a quantity"):
        quantity.nanos(text)


@pytest.mark.parametrize(
    ("given", "printed"),
    [("1m", "1m0s"), ("90m", "1h30m0s"), (".5s", "500ms"), ("0", "0s"), ("1500us", "1.5ms"), ("-61.5s", "-1m1.5s")],
)
def test_durations_print_as_in_go(given, printed):
    assert times.format_duration(times.parse_duration(given)) == printed


@pytest.mark.parametrize("text", ["2026-01-01", "2026-01-01T00:00:00", "2026-13-01T00:00:00Z", "now"])
def test_a_time_needs_a_date_a_clock_and_a_zone(text):
    with pytest.raises(ValueError, match="is not a time"):
        times.parse_time(text)


def test_json_is_read_as_go_reads_it():
    text = '[{"KEY": "a", "value": null, "other": 1}, null]'
    assert gojson.decode(text, tuple[Toleration, ...]) == (Toleration(key="a"), Toleration())


def test_deep_json_is_an_ordinary_error():
    with pytest.raises(ValueError, match="nested"):
        gojson.decode("[" * 100_000, dict[str, str])


@pytest.mark.parametrize(("text", "number"), [("+3", 3), (" 3", None), ("1_0", None), ("٣", None), ("9" * 19, None)])
def test_integers_are_those_of_go(text, number):
    assert parse_integer(text) == number


@pytest.mark.parametrize(
    "requirement",
    [
        Requirement("a b", "Exists"),
        Requirement("/a", "Exists"),
        Requirement("a", "In"),
        Requirement("a", "In", ("-x",)),
        Requirement("a", "Exists", ("x",)),
        Requirement("a", "Gt", ("1", "2")),
        Requirement("a", "Near", ("1",)),
    ],
)
def test_invalid_requirements_are_explained(requirement):
    assert expression_problem(requirement)


def test_control_characters_are_spelt_out():
    assert printable("é\x1b[2J\n\u202e") == "é\\x1b[2J\\n\\u202e"
