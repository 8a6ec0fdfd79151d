"""The notation, the four values and the planner, against definitions written out again here."""

import random
from itertools import permutations, product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgagent.errors import OrgagentError
from orgagent.htn import library as library_module
from orgagent.htn import method_selection
from orgagent.htn.conditions import (
    ALWAYS,
    NO,
    And,
    Arithmetic,
    Atom,
    Compare,
    Done,
    Effect,
    Not,
    Or,
    Quantified,
    Var,
)
from orgagent.htn.engine import by_methods, plan
from orgagent.htn.evaluate import after, truth
from orgagent.htn.facts import stated_state
from orgagent.htn.library import Library, index_of
from orgagent.htn.method_reader import org_file
from orgagent.htn.method_selection import MethodSelector
from orgagent.htn.method_writer import write_methods
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.htn.notation import write_condition, write_effects
from orgagent.htn.notation_parser import read_condition, read_effects
from orgagent.htn.result import Bounds
from orgagent.htn.to_tasks import TaskBuilder
from orgagent.htn.world import CONFLICTED, UNKNOWN, State, World
from tests.support.importing import read_methods
from tests.support.planning import every_plan, node

words = st.sampled_from(
    ["a", "b-c", "not", "done", "is", "2", "-1.5", "two words", 'q"\\', "é", "(", "+", "x:y", ""]
)
terms = words | st.builds(Var, st.sampled_from("xy"))
atoms = st.builds(Atom, words, st.lists(terms, max_size=2).map(tuple))
values = st.recursive(
    terms | atoms, lambda v: st.builds(Arithmetic, st.sampled_from("+-*/"), v, v), max_leaves=4
)
conditions = st.recursive(
    atoms
    | st.builds(Done, words)
    | st.builds(Compare, st.sampled_from(["=", "!=", "<", ">=", "is"]), values, values),
    lambda inner: (
        st.builds(Not, inner)
        | st.builds(And, st.lists(inner, min_size=2, max_size=3).map(tuple))
        | st.builds(Or, st.lists(inner, min_size=2, max_size=3).map(tuple))
        | st.builds(
            Quantified, st.sampled_from(["forall", "exists"]), st.just("x"), st.tuples(words), inner
        )
    ),
    max_leaves=6,
)
effects = st.lists(st.builds(Effect, atoms, st.just(NO) | values), max_size=3).map(tuple)


@settings(max_examples=150)
@given(conditions, effects)
def test_what_is_written_is_read_back(condition, changes):
    assert read_condition(write_condition(condition)) == condition
    assert read_effects(write_effects(changes)) == changes
    steps = (
        MethodStep("One {x}", needs=condition, effects=changes, due=-3),
        MethodStep("Two", "goal", after=(1,)),
    )
    method = Method(
        MethodStep("Way", steps=steps), ("Do {x}",), guard=condition, file="methods.org", line=1
    )
    assert read_methods(org_file(write_methods([method]))) == [method]


@given(
    st.lists(
        st.sampled_from([*'a1(){}",:|=<!+*\\', " ", "and", "not ", "done ", "forall ", "{x}"]),
        max_size=12,
    )
)
def test_any_text_is_a_condition_or_a_clear_error(pieces):
    try:
        condition = read_condition("".join(pieces))
    except OrgagentError as error:
        assert "expected" in error.cause
    else:
        assert truth(condition, State(World())) in BELNAP


# Belnap's values as (told true, told false).
BELNAP = {"satisfied": (1, 0), "refuted": (0, 1), "unknown": (0, 0), "conflicted": (1, 1)}
HELD = {"satisfied": "yes", "refuted": "no", "unknown": UNKNOWN, "conflicted": CONFLICTED}


@pytest.mark.parametrize("a, b", list(product(BELNAP, repeat=2)))
def test_the_truth_tables_are_belnaps_but_never_decide_by_a_conflict(a, b):
    state = State(World()).changed([(("a", ()), HELD[a]), (("b", ()), HELD[b])])
    (at, af), (bt, bf) = BELNAP[a], BELNAP[b]
    expected = {"a and b": (at & bt, af | bf), "a or b": (at | bt, af & bf)}
    if {a, b} == {"unknown", "conflicted"}:
        expected = dict.fromkeys(expected, BELNAP["conflicted"])
    for text, pair in (expected | {"not a": (af, at)}).items():
        assert BELNAP[truth(read_condition(text), state)] == pair


@pytest.mark.parametrize(
    "text, expected",
    [
        ("budget >= 500.0 and budget = 500.0", "satisfied"),
        ("budget / 3 * 3 = 500", "satisfied"),
        ("tool = 1.1", "refuted"),
        ("OS = linux", "satisfied"),
        ("os < 3 or budget / 0 > 1", "unknown"),
        ("day < 2027-02-01", "satisfied"),
        ("forall {x}: fruit (ripe({x}))", "unknown"),
        ("exists {x}: food (ripe({x}))", "satisfied"),
        ('"fig" is food', "satisfied"),
    ],
)
def test_comparisons_and_quantifiers(text, expected):
    facts = read_effects("budget = 500, tool = 1.10, os = Linux, day = 2027-01-04, ripe(fig)")
    state = stated_state(
        Problem("", ALWAYS, facts, {"fig": ("fruit",), "kiwi": ("fruit",)}, {"fruit": ("food",)})
    )
    assert truth(read_condition(text), state) == expected


def test_a_condition_with_too_many_cases_is_refused():
    state = stated_state(Problem("", objects=dict.fromkeys("abcdefghij", ())))
    with pytest.raises(OrgagentError, match="more than 100,000 cases"):
        truth(read_condition("forall {x} " * 30 + "ok({x})"), state)


def test_an_add_beats_a_delete():
    assert truth(Atom("a"), after(read_effects("a, not a"), State(World()))) == "satisfied"


def test_choosing_among_a_thousand_methods_reads_and_judges_only_those_for_the_goal(monkeypatch):
    read, judged = [], []

    def judging(guard, *arguments, real=method_selection.bindings):
        judged.append(guard)
        return real(guard, *arguments)

    monkeypatch.setattr(method_selection, "bindings", judging)
    monkeypatch.setattr(
        library_module,
        "read_method",
        lambda node, real=library_module.read_method: read.append(node) or real(node),
    )
    text = "".join(
        node(
            f"* Way {n}",
            GOAL=f"Service the {{thing}} of kind{n % 250}",
            GUARD=f"level = {n // 250}",
        )
        + "** Step\n"
        for n in range(1000)
    )
    chooser = MethodSelector(Library([index_of(org_file(text), library=True)]))
    state = stated_state(Problem("", facts=read_effects("level = 2")))
    outcome = by_methods(chooser, "Service the pump of kind7", ALWAYS, state)
    assert outcome.tree.children[0].method.name == "Way 507"
    assert len(read) == len(judged) == 4


def random_step(rng, number):
    def literals(count):
        return {name: rng.random() < 0.6 for name in rng.sample("pqrs", count)}

    needs, changes = literals(rng.randint(0, 2)), literals(rng.randint(0, 2))
    step = MethodStep(
        f"s{number}",
        needs=And(tuple(Atom(name) if value else Not(Atom(name)) for name, value in needs.items())),
        effects=tuple(
            Effect(Atom(name), "yes" if value else NO) for name, value in changes.items()
        ),
        after=tuple(other for other in range(1, number + 1) if rng.random() < 0.15),
    )
    return step, needs, changes


def works(order, steps, start):
    facts = dict(start)
    for position, index in enumerate(order):
        step, needs, changes = steps[index]
        if needs.items() - facts.items() or any(
            other - 1 not in order[:position] for other in step.after
        ):
            return False
        facts |= changes
    return True


def test_the_planner_finds_exactly_the_orders_that_work_and_writes_only_such():
    rng, solved = random.Random(1), 0
    for _ in range(300):
        steps = [random_step(rng, number) for number in range(rng.randint(1, 5))]
        start = {name: rng.random() < 0.6 for name in "pqrs"}
        good = {order for order in permutations(range(len(steps))) if works(order, steps, start)}
        library = Library.of([Method(MethodStep("job", steps=tuple(step for step, _, _ in steps)))])
        problem = Problem(
            "job", facts=tuple(Effect(Atom(name)) for name in start if start[name]), closed=True
        )
        assert {
            tuple(each.index for each in tree.actions()) for tree in every_plan(library, problem)
        } == good
        outcome = plan(library, problem)
        assert outcome.status == ("planned" if good else "no-plan")
        if good:
            solved += 1
            written = TaskBuilder(None).filling(outcome.tree, None).steps
            for order in permutations(range(len(written))):
                if all(
                    n - 1 in order[:at]
                    for at, index in enumerate(order)
                    for n in written[index].after
                ):
                    assert tuple(int(written[index].title[1:]) for index in order) in good
    assert solved > 50


ROADS = """\
* Arrive at {to} :method:
:PROPERTIES:
:GUARD: at({to})
:INTERCHANGEABLE: t
:END:
* Arrive at {to} :method:
:PROPERTIES:
:GUARD: road({via}, {to})
:ORDERED: t
:INTERCHANGEABLE: t
:END:
** Arrive at {via} :goal:
** Drive from {via} to {to}
:PROPERTIES:
:EFFECT: at({to}), not at({via})
:END:
"""


def test_free_variables_and_left_recursion_find_a_shortest_route_or_a_bound():
    library = Library.of(read_methods(org_file(ROADS)))
    facts = read_effects(
        "at(A), road(A, B), road(B, A), road(B, C), road(C, D), road(D, C), "
        "road(B, D), road(E, F), road(F, E)"
    )
    route = plan(library, Problem("Arrive at D", facts=facts, closed=True)).tree.actions()
    assert [step.title for step in route] == ["Drive from A to B", "Drive from B to D"]
    assert plan(library, Problem("Arrive at Z", facts=facts, closed=True)).status == "no-plan"
    assert plan(library, Problem("Arrive at E", facts=facts, closed=True)).status == "bound"
    assert (
        "5 tries"
        in plan(library, Problem("Arrive at D", facts=facts, closed=True), Bounds(work=5)).message
    )
