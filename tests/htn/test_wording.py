"""A method is found despite small differences of wording, and takes the values that are given."""

import pytest


@pytest.mark.parametrize(
    ("title", "flags", "place"),
    [
        ("Plan trip to Lisbon", (), "Lisbon"),
        ("Plan our trip to the Alps", (), "the Alps"),
        ("Holiday", ("--method", "Trip", "--set", "place=Porto"), "Porto"),
    ],
)
def test_the_trip_method_serves(cli, write, title, flags, place):
    plan = write(f"* TODO {title}\n")
    cli("decompose", plan, "--task", title, *flags, "--apply")
    assert f"** TODO Book travel to {place} and back\n" in plan.read_text()


def test_a_value_of_the_wrong_type_is_named(cli, write):
    plan = write("* TODO Holiday\n")
    flags = ("--task", "Holiday", "--method", "Trip", "--set", "place=42")
    assert "'42' is no name" in cli("decompose", plan, *flags).out
