"""Importing a domain of many methods, beside unified-planning reading it, if installed."""

import sys
from importlib.util import find_spec
from pathlib import Path

from benchmarks.measure import ORGAGENT, once, row, side_by_side

TASK = "(:task fetch{0} :parameters (?b - box))\n"
METHOD = """(:method way{0} :parameters (?b - box) :task (fetch{0} ?b)
 :ordered-subtasks (and (lift{0} ?b) (lift0 ?b)))
"""
ACTION = (
    "(:action lift{0} :parameters (?b - box) :precondition (not (held ?b)) :effect (held ?b))\n"
)
READ = (
    "import sys; from unified_planning.io import PDDLReader; "
    "PDDLReader().parse_problem(sys.argv[1])"
)


def write_domain(path: Path, count: int) -> Path:
    head = (
        "(define (domain boxes) (:requirements :typing :hierarchy) "
        "(:types box) (:predicates (held ?b - box))\n"
    )
    parts = [form.format(number) for form in (TASK, METHOD, ACTION) for number in range(count)]
    path.write_text("".join([head, *parts, ")\n"]))
    return path


def importing(folder: Path) -> None:
    small, large = (write_domain(folder / f"{count}.hddl", count) for count in (500, 5000))
    ours, larger = side_by_side([ORGAGENT, "import", small], [ORGAGENT, "import", large])
    row("`import`, HDDL with 500 methods", ours, "ten times as many", larger)
    if find_spec("unified_planning"):
        row(
            "the same",
            ours,
            "unified-planning reading it",
            once([sys.executable, "-c", READ, small]),
        )


BENCHMARKS = (importing,)
