"""Random Golog programs have the traces that the transition rules give them.

The rules are Trans and Final of De Giacomo, Lespérance and Levesque's ConGolog,
with a bound on iteration.
"""

import random

import pytest

from tests.support.importing import posed
from tests.support.planning import every_plan

OBJECTS = ("a", "b")
DOMAIN = """(:objects a b) (:predicates (on ?x))
(:action up :parameters (?x) :precondition (not (on ?x)) :effect (on ?x))
(:action down :parameters (?x) :precondition (on ?x) :effect (not (on ?x)))
(:action beep :parameters (?x))"""
NIL = ("seq",)


def put(term, variable, value):
    return (
        tuple(put(each, variable, value) for each in term)
        if isinstance(term, tuple)
        else value
        if term == variable
        else term
    )


def holds(formula, state):
    return not holds(formula[1], state) if formula[0] == "not" else formula[1] in state


def ways(program, procedures):
    """What a choice, a call or a conditional may be replaced by."""
    match program:
        case ("choose", *options):
            return options
        case ("pick", (variable,), body):
            return [put(body, variable, each) for each in OBJECTS]
        case ("star", n, body):
            return [NIL] + [("seq", body, ("star", n - 1, body))] * (n > 0)
        case ("if", test, then, otherwise):
            return [("seq", ("test", test), then), ("seq", ("test", ("not", test)), otherwise)]
        case ("while", n, test, body):
            return [("seq", ("star", n, ("seq", ("test", test), body)), ("test", ("not", test)))]
        case (name, argument):
            return [put(procedures[name], "?x", argument)]


def final(program, procedures):
    if program[0] in ("test", "up", "down", "beep"):
        return False
    if program[0] == "seq":
        return all(final(each, procedures) for each in program[1:])
    return any(final(each, procedures) for each in ways(program, procedures))


def trans(program, state, procedures):
    """Each next configuration, with the actions done on the way."""
    match program:
        case ("test", formula):
            yield from [(NIL, state, ())] * holds(formula, state)
        case ("up" | "down" | "beep" as name, x):
            if name == "beep" or (x in state) == (name == "down"):
                yield NIL, state if name == "beep" else state ^ {x}, (f"{name} {x}",)
        case ("seq", first, *rest):
            yield from (
                (("seq", left, *rest), after, done)
                for left, after, done in trans(first, state, procedures)
            )
            if final(first, procedures):
                yield from trans(("seq", *rest), state, procedures)
        case _ if program != NIL:
            yield from (
                step
                for each in ways(program, procedures)
                for step in trans(each, state, procedures)
            )


def traces(program, state, procedures):
    steps = set(trans(program, state, procedures))
    found = {done + rest for left, after, done in steps for rest in traces(left, after, procedures)}
    return found | {()} if final(program, procedures) else found


def generate(rng, depth, terms, procedures):
    def test():
        atom = ("on", rng.choice(terms))
        return rng.choice([atom, ("not", atom)])

    def part(more=()):
        return generate(rng, depth - 1, (*terms, *more, *more), procedures)

    match (
        rng.choice(["seq", "seq", "choose", "choose", "star", "pick", "if", "while"])
        if depth
        else None
    ):
        case "seq" | "choose" as word:
            return word, part(), part()
        case "star":
            return "star", rng.randrange(3), part()
        case "pick":
            return "pick", (f"?v{depth}",), part([f"?v{depth}"])
        case "if":
            return "if", test(), part(), part()
        case "while":
            return "while", rng.randrange(3), test(), part()
    name = rng.choice(["test", "up", "down", "beep", "beep", *procedures])
    return name, test() if name == "test" else rng.choice(terms)


def text(term):
    return f"({' '.join(map(text, term))})" if isinstance(term, tuple) else str(term)


@pytest.mark.parametrize("batch", range(4))
def test_the_same_traces_as_the_transition_rules(write, batch, record_property):
    sizes = []
    for seed in range(batch * 75, batch * 75 + 75):
        rng = random.Random(seed)
        # This one is recursive, and ends because it turns off what it tests.
        again = ("seq", ("down", "?x"), ("clear", rng.choice(OBJECTS)), ("beep", "?x"))
        procedures = {"clear": ("if", ("on", "?x"), again, NIL)}
        procedures["p"] = generate(rng, 1, (*OBJECTS, "?x", "?x"), list(procedures))
        main, state = (
            generate(rng, 3, OBJECTS, list(procedures)),
            frozenset(rng.sample(OBJECTS, rng.randrange(3))),
        )
        defined = "".join(
            f"(:procedure {n} :parameters (?x) :body {text(body)})"
            for n, body in procedures.items()
        )
        initial = "".join(f"(on {each})" for each in sorted(state))
        source = (
            f"(define (program random) {DOMAIN} {defined} (:init {initial}) (:main {text(main)}))"
        )
        ours = {
            tuple(node.title for node in tree.actions())
            for tree in every_plan(*posed(write(source, "p.golog")))
        }
        assert ours == traces(main, state, procedures), source
        sizes.append(len(ours))
    assert 0 in sizes and sum(size > 1 for size in sizes) > 20
