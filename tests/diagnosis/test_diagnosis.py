"""`diagnose`, by example and against a SAT solver."""

import random
from itertools import product

import pytest
from pysat.examples.hitman import Hitman
from pysat.solvers import Solver

from orgagent.diagnosis.hitting_sets import hitting_sets, members
from tests.support.working import KEYWORDS, task

BUILD = (
    KEYWORDS
    + task("* DONE Schema", ID="schema", VERIFY="schema")
    + task("* DONE Loader", ID="loader", BLOCKER="schema", VERIFY="loader")
    + task("* DONE Theme", ID="theme")
    + task("* FAILED Report", BLOCKER="loader theme", VERIFY="report")
    + task("* FAILED Export", BLOCKER="loader theme", VERIFY="export")
    + task("* DONE Preview", BLOCKER="theme", VERIFY="preview")
)


def explanations(case):
    return [{each["title"] for each in diagnosis} for diagnosis in case["diagnoses"]]


def test_a_passing_check_clears_what_it_rests_on(cli, write):
    write(BUILD)
    (case,) = cli.json("diagnose", "plan.org")["cases"]
    assert (
        explanations(case) == [{"Loader"}, {"Schema"}, {"Report", "Export"}]
        and not case["cut_short"]
    )
    (case,) = cli.json("diagnose", "plan.org", "--passed", "Schema", "--failed", "Loader")["cases"]
    assert explanations(case) == [{"Loader"}]


def test_the_cheapest_read_only_check_is_proposed_and_not_run(cli, write, config, home):
    write(BUILD)
    checks = """
        [work.checks]
        schema = {run = 'touch x', seconds = 1, read_only = %s}
        loader = {run = 'touch x', seconds = 60}
    """
    for read_only, first in (("true", "Schema"), ("false", "Loader")):
        config(checks % read_only)
        assert cli.json("diagnose", "plan.org")["cases"][0]["probe"]["title"] == first
    assert not (home / "x").exists()


@pytest.mark.parametrize(
    ("broken", "cause"),
    [
        ("loader", {"Loader"}),
        ("schema loader", {"Schema"}),
        ("preview", {"Theme"}),
        ("", {"Report", "Export"}),
    ],
)
def test_probing_finds_the_cause_and_changes_nothing(cli, write, broken, cause):
    plan = write(BUILD)
    checks = [
        f"--check={name}={str(name not in broken).lower()}"
        for name in ("schema", "loader", "preview")
    ]
    result = cli.json("diagnose", "plan.org", "--probe", *checks)
    assert (
        set().union(*(explanations(case)[0] for case in result["cases"])) == cause
        and plan.read_text() == BUILD
    )


def test_a_missing_permission_is_no_fault(cli, write):
    note = (
        ":LOGBOOK:\n- Note taken on [2027-01-01 Fri 10:00] \\\\\n"
        "  Failed: /srv: Permission denied\n:END:\n"
    )
    write(BUILD.replace("* DONE Preview", note + "* DONE Preview"))
    result = cli.json("diagnose", "plan.org")
    assert [each["title"] for each in result["not_faults"]] == ["Export"]
    assert {"Report"} in explanations(result["cases"][0])


def test_a_bound_is_reported(cli, write):
    write(BUILD)
    assert "Cut short: there are more than 1." in cli("diagnose", "plan.org", "--limit", 1).out
    assert "Cut short: sets of more than 1 " in cli("diagnose", "plan.org", "--max-faults", 1).out


def test_the_audit_groups_failures_under_their_cause(cli, write):
    write(BUILD)
    (cause,) = [
        each for each in cli.json("audit", "plan.org")["findings"] if each["rule"] == "common-cause"
    ]
    assert cause["title"] == "Loader" and '2 failures: "Report", "Export"' in cause["message"]


def test_long_chains_and_cycles_are_no_trouble(cli, write):
    chain = "".join(f"** DONE s{n}\n" for n in range(3000))
    cycle = task("* DONE x", ID="x", BLOCKER="y") + task("* DONE y", ID="y", BLOCKER="x")
    write(
        KEYWORDS
        + task("* Steps", ORDERED="t")
        + chain
        + "** FAILED last\n"
        + cycle
        + task("* FAILED z", BLOCKER="x")
    )
    long, round_ = cli.json("diagnose", "plan.org")["cases"]
    assert explanations(long)[:2] == [{"last"}, {"s2999"}] and long["cut_short"]
    assert explanations(round_) == [{"z"}, {"x"}, {"y"}]


def test_hitting_sets_equal_those_of_hitman():
    generator = random.Random(1)
    for _ in range(300):
        family = [
            generator.sample(range(12), generator.randint(1, 4))
            for _ in range(generator.randint(1, 8))
        ]
        with Hitman(bootstrap_with=family, htype="sorted") as solver:
            expected = {frozenset(each) for each in solver.enumerate()}
        conflicts = [sum(1 << bit for bit in each) for each in family]
        for largest, most in ((12, 10**6), (2, 10**6), (12, 3)):
            found, cut_short = hitting_sets(conflicts, largest, most)
            sets = [frozenset(members(each)) for each in found]
            assert (
                len(set(sets))
                == len(sets)
                == min(sum(len(each) <= largest for each in expected), most)
            )
            assert set(sets) <= expected and (cut_short or set(sets) == expected)
            assert not (cut_short and (largest, most) == (12, 10**6))


def minimal_faults(needs, failed, passed):
    """By a solver that knows nothing of conflicts.

    An output is bad if the task is at fault or an input is bad.
    """
    count = len(needs)
    with Solver() as solver:
        for node, inputs in enumerate(needs):
            causes = [node + 1, *(count + other + 1 for other in inputs)]
            solver.append_formula(
                [[-(count + node + 1), *causes], *([-cause, count + node + 1] for cause in causes)]
            )
        solver.append_formula(
            [[count + node + 1] for node in failed] + [[-(count + node + 1)] for node in passed]
        )
        found = set()
        while solver.solve():
            faults = {node for node in range(count) if solver.get_model()[node] > 0}
            for node in sorted(faults):
                if solver.solve(
                    [-(other + 1) for other in range(count) if other not in faults - {node}]
                ):
                    faults.remove(node)
            found.add(frozenset(f"t{node}" for node in faults))
            solver.add_clause([-(node + 1) for node in faults])
        return found


def test_diagnoses_of_random_plans_equal_those_of_a_sat_solver(cli, write):
    generator, several = random.Random(2), 0
    for _ in range(200):
        parts, tests = generator.randint(2, 10), generator.randint(2, 6)
        needs = [
            generator.sample(range(min(n, parts)), min(n, generator.randint(n >= parts, 2)))
            for n in range(parts + tests)
        ]
        bad = set(generator.sample(range(parts + tests), generator.randint(1, 3)))
        for node, inputs in enumerate(needs):
            bad |= {node} if bad.intersection(inputs) else set()
        if not (failed := [node for node in bad if node >= parts]):
            continue
        passed = [node for node in range(parts, parts + tests) if node not in bad]
        entries = (
            task(
                f"* {'FAILED' if n in failed else 'DONE'} t{n}",
                ID=f"t{n}",
                VERIFY="c" * (n >= parts),
                BLOCKER=" ".join(f"t{m}" for m in inputs),
            )
            for n, inputs in enumerate(needs)
        )
        write(KEYWORDS + "".join(entries))
        cases = cli.json("diagnose", "plan.org", "--max-faults", 9, "--limit", 9999)["cases"]
        ours = {frozenset().union(*each) for each in product(*map(explanations, cases))}
        assert ours == minimal_faults(needs, failed, passed) and not any(
            case["cut_short"] for case in cases
        )
        several += min(map(len, ours)) > 1
    assert several > 20
