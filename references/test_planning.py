"""Our plans for imported problems, judged by Aries' and unified-planning's validators."""

import re
from fractions import Fraction

import pytest
import sexpdata
from sexpdata import Symbol
from unified_planning.engines import ValidationResultStatus
from unified_planning.engines.plan_validator import TimeTriggeredPlanValidator
from unified_planning.environment import get_environment
from unified_planning.io import PDDLReader
from unified_planning.plans import (
    ActionInstance,
    HierarchicalPlan,
    SequentialPlan,
    TimeTriggeredPlan,
)
from unified_planning.plans.hierarchical_plan import Decomposition, MethodInstance
from up_aries import AriesVal

from orgagent.htn.engine import plan
from tests.support import ROOT
from tests.support.importing import posed, public

pytestmark = pytest.mark.filterwarnings("ignore")
get_environment().error_used_name = False
EXAMPLES = ROOT / "examples" / "import"


def reference(path):
    domain = path.with_name(f"{path.stem}-domain{path.suffix}")
    texts = [
        (domain if domain.exists() else path.with_stem("domain")).read_text().lower(),
        path.read_text().lower(),
    ]
    # The reader knows no `either`, which here only widens a predicate, no compound metric,
    # which has no bearing on
    # validity, and no type with several parents.
    texts[1] = re.sub(r"(?s)\(:metric.*", ")", texts[1])
    texts[0] = texts[0].replace("(either person aircraft)", "object")
    if path.parent.name == "UM-Translog":
        texts = types_as_predicates(*map(sexpdata.loads, texts))
    return PDDLReader().parse_problem_string(*texts)


def types_as_predicates(domain, problem):
    """The same with a single type. Every name in its typed lists has a type of its own."""

    def section(definition, name):
        return next(each for each in definition[2:] if str(each[0]) == name)

    def untype(items, start=0):
        pairs = list(zip(items[start::3], items[start + 2 :: 3], strict=True))
        items[start + 2 :: 3] = [Symbol("any")] * len(pairs)
        return pairs

    def lineage(kind):
        return {kind}.union(*(lineage(parent) for child, parent in parents if child == kind))

    parents = untype(section(domain, ":types"), 1)
    section(domain, ":types")[1:] = [Symbol("any")]
    for predicate in section(domain, ":predicates")[1:]:
        untype(predicate, 1)
    kinds = sorted({kind for pair in parents for kind in pair})
    section(domain, ":predicates").extend(
        sexpdata.loads(f"(is-a-{kind} ?x - any)") for kind in kinds
    )
    for each in domain[2:]:
        if Symbol(":parameters") in each:
            tests = [[Symbol(f"is-a-{kind}"), name] for name, kind in untype(each[3])]
            if Symbol(":precondition") in each:
                at = each.index(Symbol(":precondition")) + 1
                each[at] = [Symbol("and"), *tests, *filter(None, [each[at]])]
            elif str(each[0]) != ":task":
                at = 6 if str(each[0]) == ":method" else 4
                each[at:at] = [Symbol(":precondition"), [Symbol("and"), *tests]]
    for name, kind in untype(section(problem, ":objects"), 1):
        section(problem, ":init").extend(
            [Symbol(f"is-a-{each}"), name] for each in sorted(lineage(kind))
        )
    return [sexpdata.dumps(each).replace("\\", "") for each in (domain, problem)]


def let_adds_win(problem):
    """In PDDL, deleting and adding one fact leaves it true. Aries calls that a conflict."""
    logic = problem.environment.expression_manager
    for action in problem.actions:
        added = [effect.fluent for effect in action.effects if effect.value.is_true()]
        for effect in (effect for effect in action.effects if effect.value.is_false()):
            twins = [fact for fact in added if fact.fluent() == effect.fluent.fluent()]
            same = [logic.And(map(logic.Equals, fact.args, effect.fluent.args)) for fact in twins]
            effect.set_condition(logic.Not(logic.Or(same)).simplify())


def instance(problem, node):
    name, *arguments = node.title.split()
    return ActionInstance(problem.action(name), [problem.object(each) for each in arguments])


def hierarchy(problem, tree):
    """The actions in order, and the decomposition."""
    actions = []

    def decomposition(network, node):
        return Decomposition(
            {
                network.subtasks[goal.index].identifier: served(goal.children[-1])
                for goal in node.children
            }
        )

    def served(node):
        if node.method.primitive:
            actions.append(instance(problem, node))
            return actions[-1]
        method = problem.method(node.method.name)
        values = (
            problem.object(node.binding[each.name])
            if each.name in node.binding
            else next(problem.objects(each.type))
            for each in method.parameters
        )
        expression = problem.environment.expression_manager.ObjectExp
        return MethodInstance(method, tuple(map(expression, values)), decomposition(method, node))

    return actions, decomposition(problem.task_network, tree.children[-1])


def accepted(validator, problem, candidate):
    validator.skip_checks = True
    result = validator.validate(problem, candidate)
    return result.status == ValidationResultStatus.VALID


@pytest.mark.parametrize("path", [*public("hddl/*-order/*/*.hddl")])
def test_aries_accepts_our_hierarchical_plans(path):
    outcome, problem = plan(*posed(path)), reference(path)
    assert outcome.status == "planned"
    if path.parent.name in ("Barman-BDI", "Transport"):
        let_adds_win(problem)
    actions, decomposition = hierarchy(problem, outcome.tree)
    assert [str(each) for each in actions] == [
        str(instance(problem, node)) for node in outcome.tree.actions()
    ]
    assert accepted(AriesVal(), problem, HierarchicalPlan(SequentialPlan(actions), decomposition))
    if len(actions) > 1:
        assert not accepted(
            AriesVal(), problem, HierarchicalPlan(SequentialPlan(actions[::-1]), decomposition)
        )


@pytest.mark.parametrize("path", [*public("pddl/*/*.pddl")])
def test_unified_planning_accepts_our_temporal_plans(path, record_property):
    outcome = plan(*posed(path))
    if outcome.status != "planned":
        assert outcome.status == ("no-plan" if path.parent.name == "match-cellar" else "bound")
        record_property("unplanned", outcome.status)
        return
    problem, clock, timed = reference(path), Fraction(0), []
    for node in outcome.tree.actions():
        timed.append((clock, instance(problem, node), Fraction(node.minutes)))
        clock += Fraction(node.minutes) + Fraction(1, 100)
    assert accepted(TimeTriggeredPlanValidator(), problem, TimeTriggeredPlan(timed))
    *others, (start, last, minutes) = timed
    assert not accepted(
        TimeTriggeredPlanValidator(),
        problem,
        TimeTriggeredPlan([*others, (start, last, minutes + 1)]),
    )
