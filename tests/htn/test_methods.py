"""Methods, guards, the order of `decompose`, and failure.

No test here may call the model that it names.
"""

import shutil
from pathlib import Path

import pytest

from orgagent.htn.readiness import why_not
from orgagent.workspace.config import Config
from orgagent.workspace.workspace import Workspace
from tests.support import ROOT, oracle, replace
from tests.support.planning import Planning, node, reason, said, task, tasks, titles

TODAY = ("--today", "2027-01-04")


@pytest.fixture
def plan(cli, server):
    return Planning(cli, server)


@pytest.fixture
def library(write):
    return lambda *parts, name="mine.org": write(
        "".join(parts), f"../config/orgagent/methods/{name}"
    )


def held(title):
    forest = Workspace(Config()).snapshot([Path("plan.org").resolve()]).forest
    return why_not(forest, [each for each in forest if each.name == title and each.status][-1])


def test_a_first_method_is_a_headline_with_steps(plan, write, library):
    method = library("* Welcome {person}\n** Order a laptop for {person}\n** Book lunch\n")
    write("* TODO welcome Ada King\n")
    assert 'from the method "Welcome {person}" (mine.org:1' in reason(plan.decompose())
    assert plan.ready() == ["Book lunch", "Order a laptop for Ada King"]
    before, recorded = Path("plan.org").read_text(), task("welcome Ada King").properties
    assert recorded["METHOD"] == "Welcome {person}"

    replace(method, "Book lunch", "Book dinner")
    assert not plan.decompose()["proposals"] and Path("plan.org").read_text() == before
    write("* TODO Welcome Bo\n")
    plan.decompose()
    assert "Book dinner" in titles()
    assert task("Welcome Bo").properties["METHOD_VERSION"] != recorded["METHOD_VERSION"]


@pytest.mark.parametrize("encoding, newline", [("utf-8-sig", "\r\n"), ("latin-1", "\n")])
def test_a_method_reads_the_same_however_it_was_saved(plan, write, library, encoding, newline):
    text = (
        node("* Préparer {quoi}", ordered="t")
        + node("** Café à côté pour {quoi}", effort="1:00")
        + "** Fin\n"
    )
    versions = []
    for saved in (text.encode(), text.replace("\n", newline).encode(encoding)):
        library("").write_bytes(saved)
        write("* TODO Préparer la fête\n")
        plan.decompose()
        assert plan.ready() == ["Café à côté pour la fête"]
        versions.append(tasks()[0].properties["METHOD_VERSION"])
    assert versions[0] == versions[1]


def test_steps_get_their_order_estimates_and_dates(plan, write, library):
    library(
        "* Give a talk at {event}\n",
        node("** Rehearse", AFTER="Make slides, room", DUE="-1d", START="-3d"),
        node("** Make slides :goal:", DUE="-1w"),
        node("** Book a room", NAME="room", Effort="0:15"),
        "* Make slides\n",
        node("** Draw", DUE="-2d"),
    )
    write("* TODO Give a talk at EmacsConf\nDEADLINE: <2027-02-15 Mon>\n")
    plan.decompose(*TODAY)
    assert plan.ready() == ["Book a room", "Draw"]
    days = {each.name: str(each.day("DEADLINE")) for each in tasks()}
    assert [days["Rehearse"], days["Make slides"], days["Draw"]] == [
        "2027-02-14",
        "2027-02-08",
        "2027-02-06",
    ]
    assert str(task("Rehearse").day("SCHEDULED")) == "2027-02-12"
    assert task("Book a room").effort_minutes == 15


def test_a_parameter_comes_from_the_goal_the_user_the_plan_or_its_default(plan, write, library):
    library(
        node("* Order {thing}", PARAMETERS="count: number = 2"),
        "** Ask {shop} for {count} {thing} for {team}\n",
    )
    write("#+PROPERTY: TEAM Sales\n* TODO Order chairs\n")
    assert "--set shop=VALUE" in said(plan.decompose(line=2), "question")
    plan.decompose("--set", "shop=Oak & Co", line=2)
    assert titles() == ["Ask Oak & Co for 2 chairs for Sales"]


def test_the_notes_of_a_step_keep_their_lists_and_code(plan, write, library):
    body = (
        "Mind the\nweight, {who}.\n- [X] socks\n  in pairs\n1. hat\n"
        "#+begin_src sh\nweigh --all\n#+end_src\n"
    )
    library(f"* Go\n** Pack\n{body}:LOGBOOK:\n- old\n:END:\n")
    write(node("* TODO Go", WHO="Ann"))
    plan.decompose()
    assert (
        task("Pack").body == "Mind the weight, Ann.\n- [ ] socks in pairs\n- hat\n: weigh --all\n"
    )


def test_a_named_method_serves_a_task_of_any_title(plan, write):
    write("* TODO Get it out of the door\n")
    plan.decompose("--method", "software release", "--set", "version=4.2")
    assert "Announce 4.2" in titles()


def test_what_a_user_gives_stays_text(plan, write, library):
    library(
        "* Note {what}\n", node("** {what}", DONE_WHEN="{what}", WHEN="ok({what}) or x"), "{what}\n"
    )
    write("* TODO Start\n")
    plan.decompose("--goal", 'Note DONE <2027-01-01> [[elisp:(kill-emacs)]] "{x}) or" :tag:')
    headlines = oracle("headlines", [Path("plan.org")])[0]
    assert not any(each["tags"] or each["keyword"] != "TODO" for each in headlines)
    assert (
        "<2027" not in Path("plan.org").read_text()
        and "[[elisp" not in Path("plan.org").read_text()
    )


SERVED = [
    "Release 2.0",
    "release v1.4.0-rc1",
    "Plan a trip to New York",
    "Submit a paper to ICAPS 2027",
]
SERVED += ["Fill the designer vacancy", "Write a postmortem for the outage"]
NOT_SERVED = [
    "Release the hounds",
    "Release notes",
    "Release 2.0 notes",
    "Release 3",
    "Plan a trip to the shops",
]
NOT_SERVED += [
    "Hire a car",
    "Fill the tank",
    "Write a paper for the class",
    "Ship version numbers",
    "Trip",
]


def test_shipped_methods_serve_their_goals_and_no_others(cli, write):
    for goal in SERVED + NOT_SERVED:
        write(f"* TODO {goal}\nDEADLINE: <2099-01-01>\n")
        assert bool(cli.json("decompose", "plan.org", "--task", "plan.org:1")["proposals"]) == (
            goal in SERVED
        ), goal


def test_the_users_own_steps_come_before_a_shipped_method(cli, write, library):
    write("* TODO Release 2.0\n- Press the record\n- Post it\n")
    assert "the list in its notes" in reason(cli.json("decompose", "plan.org", "--task", "Release"))
    library("* Release {album}\n** Master it\n")
    write("* TODO Release 2.0\n")
    assert "mine.org" in reason(cli.json("decompose", "plan.org", "--task", "Release"))


@pytest.mark.parametrize(
    "step, complaint",
    [
        (node("** A", AFTER="B"), "names no step"),
        (node("** A", AFTER="B") + node("** B", AFTER="A"), "cycle"),
        (node("** A", NEEDS="x and"), "expected a word but found the end"),
        (node("** A", NEEDS="(" * 5000), "nested more than"),
        (node("** A", DUE="soon"), "no distance from the deadline"),
        (node("** A", ATTEMPTS="0"), "out of range"),
        ("** A :oneof:\n", "oneof needs steps"),
    ],
)
def test_a_faulty_method_is_named_and_stops_no_other(cli, write, library, step, complaint):
    library("* Bad\n", step, "* Good\n** Step\n")
    write("* TODO Bad\n* TODO Good\n")
    error = cli("decompose", "plan.org", "--task", "Bad", code=2).err
    assert "mine.org:" in error and complaint in error
    assert cli.json("decompose", "plan.org", "--task", "Good")["proposals"]
    assert complaint in cli("methods").err


def test_private_methods_and_steps_are_not_copied(cli, write):
    write(
        "* TODO Pay\n* Pay :method:\n** Log in\n** Use the PIN :private:\n"
        "* Pay :method:noexport:\n** Secret\n"
    )
    cli("decompose", "plan.org", "--task", "plan.org:1", "--apply")
    assert titles() == ["Log in"]


# Guards

BY_VISA = (
    node("* With a visa", GOAL="Visit {land}", GUARD="visa") + "** Apply\n** Fly\n",
    node("* Without", GOAL="Visit {land}", GUARD="not visa") + "** Fly\n",
)


@pytest.mark.parametrize(
    "value, expected", [("yes", ["Apply", "Fly"]), ("t", ["Apply", "Fly"]), ("No", ["Fly"])]
)
def test_a_guard_reads_the_plans_properties(plan, write, library, value, expected):
    library(*BY_VISA)
    write(node("* Travel", VISA=value) + "** TODO Visit Peru\n")
    plan.decompose(line=5)
    assert titles()[1:] == expected


def test_an_unknown_guard_adds_a_task_to_find_out_and_the_answer_decides(plan, write, library):
    library(*BY_VISA)
    write("* TODO Visit Peru\n* TODO Visit Spain\n")
    assert "may succeed" in reason(plan.decompose())
    assert titles() == ["Find out: visa?"] and "no method has broken" in held("Visit Peru")
    assert not plan.decompose()["proposals"]
    plan.report("Find out: visa?", note="yes")
    plan.follow()
    assert titles() == ["Apply", "Fly"] and task("Visit Peru").properties["METHOD"] == "With a visa"
    # The answer was about Peru.
    plan.decompose(line=task("Visit Spain").line)
    assert titles()[2:] == ["Find out: visa?"]


def test_a_question_that_is_closed_without_an_answer_is_not_asked_again(plan, write, library):
    library(*BY_VISA)
    write("* TODO Visit Peru\n")
    plan.decompose()
    plan.report("Find out: visa?")
    assert (
        "give it an :ANSWER:" in said(result := plan.follow(), "question")
        and not result["proposals"]
    )
    plan.decompose("--set", "visa=no")
    assert titles() == ["Fly"]


def test_a_value_that_the_user_sets_makes_the_question_needless(plan, write, library):
    library(*BY_VISA)
    write("* TODO Visit Peru\n")
    plan.decompose()
    plan.decompose("--set", "visa=no")
    assert titles() == ["Fly"] and titles("cancelled") == ["Find out: visa?"]


def test_a_conflict_stops_with_both_sources(plan, write, library):
    library(*BY_VISA)
    write(
        node("* TODO Visit Peru", VISA="no")
        + node("* DONE Ask the embassy", OBSERVE="visa", ANSWER="yes")
    )
    result = plan.decompose()
    (conflict,) = result["findings"]
    assert not result["proposals"] and [each["line"] for each in conflict["evidence"]] == [1, 5]
    assert "visa = no" in conflict["message"] and "visa = yes" in conflict["message"]


def test_a_guard_reads_finished_tasks_and_no_prediction(cli, write, library):
    library(node("* Deploy", GUARD='built and done "Review"'), "** Push\n")

    def proposed(build, review):
        write("* TODO Deploy\n" + node(f"* {build} Build", EFFECT="built") + f"* {review} Review\n")
        result = cli.json("decompose", "plan.org", "--task", "plan.org:1")
        return [step["title"] for p in result["proposals"] for step in p["operations"][-1]["steps"]]

    assert proposed("DONE", "DONE") == ["Push"]
    assert proposed("TODO", "DONE") == proposed("CANCELLED", "DONE") == ["Find out: built?"]
    assert proposed("DONE", "TODO") == []


def test_a_step_waits_for_the_effect_that_it_was_planned_on(plan, write, library):
    library(
        "* Bake\n",
        node("** Put it in", NEEDS="hot"),
        node("** Heat the oven", EFFECT="hot"),
        "** Wash up\n",
    )
    write("* TODO Bake\n")
    assert "always succeeds" in reason(plan.decompose())
    assert plan.ready() == ["Heat the oven", "Wash up"] and "needs hot" in held("Put it in")
    plan.report("Heat the oven")
    assert held("Put it in") is None


def test_a_condition_must_hold_while_a_step_runs(plan, write, library):
    library("* Deploy\n", node("** Roll out", WHILE="not freeze"), "*** Canary\n")
    write(node("* TODO Deploy", FREEZE="yes"))
    assert "may succeed" in reason(plan.decompose())
    assert held("Canary") == "it may run only while not freeze, which is not so"
    replace(Path("plan.org"), ":FREEZE: yes", ":FREEZE: no")
    assert held("Canary") is None


@pytest.mark.parametrize("first, second", [("Train", "Bus"), ("Bus", "Train")])
def test_equally_good_methods_are_a_question(plan, write, library, first, second):
    library(
        *(node(f"* {name}", GOAL="Get there") + f"** Take the {name}\n" for name in (first, second))
    )
    library("* Attend\n** Get there :goal:\n", name="outer.org")
    write("* TODO Attend\n")
    result = plan.decompose()
    assert not result["proposals"] and all(
        name in said(result, "question") for name in ("Train", "Bus")
    )
    plan.decompose("--method", "Bus")
    assert titles() == ["Get there", "Take the Bus"]


def test_a_method_that_leads_to_no_plan_is_no_rival(plan, write, library):
    library("* Go\n** Walk\n* Go\n", node("** Drive", NEEDS="car"))
    write(node("* TODO Go", CAR="no"))
    plan.decompose()
    assert titles() == ["Walk"]


def test_a_step_that_nothing_can_make_possible_rules_its_method_out_at_once(plan, write, library):
    chores = "".join(node(f"** Chore {number}", EFFECT=f"chore{number}") for number in range(30))
    library(node("* Go", PREFERENCE=1), chores, node("** Drive", NEEDS="car"), "* Go\n** Walk\n")
    write(node("* TODO Go", CAR="no"))
    plan.decompose()
    assert titles() == ["Walk"]


@pytest.mark.parametrize(
    "method",
    [
        "* Grow\n** Grow :goal:\n",
        "* Grow{more}\n** Water\n** Grow{more} more :goal:\n* Grow\n** Grow it :goal:\n",
        "* Grow\n" + "** Twig :goal:\n" * 50 + "* Twig\n" + "** Leaf\n" * 50,
    ],
)
def test_a_bound_is_reported_as_one_and_calls_no_model(plan, write, library, method):
    library(method)
    write("* TODO Grow\n")
    result = plan.decompose()
    assert (
        "bound" in said(result, "bound-reached")
        and not said(result, "no-plan")
        and not result["proposals"]
    )


@pytest.mark.parametrize(
    "steps, promise",
    [
        ("** Do\n", "always succeeds"),
        (node("** Do", ATTEMPTS=3), "succeeds if a retry eventually does"),
        (node("** Do", ATTEMPTS=3) + node("** Hope", GUARANTEE="may"), "may succeed"),
        ("** Any :oneof:\n" + node("*** Hope", GUARANTEE="may") + "*** Do\n", "always succeeds"),
        ("** Something new :goal:\n", "may succeed"),
        (node("** Look", OBSERVE="ok") + node("** Use", NEEDS="ok"), "may succeed"),
        (
            node("** Look", OBSERVE="ok")
            + node("** Mend", WHEN="not ok", EFFECT="ok")
            + node("** Use", NEEDS="ok"),
            "always",
        ),
    ],
)
def test_the_result_says_what_it_guarantees(plan, write, library, steps, promise):
    library(node("* Job", ORDERED="t"), steps)
    write("* TODO Job\n")
    assert f"; it {promise}" in reason(plan.decompose())


# Branches


@pytest.mark.parametrize(
    "other", ["", node("* TODO Else", BLOCKER="x"), node("* TODO Else", ORG_GTD_BLOCKS="x")]
)
def test_a_branch_that_is_not_taken_holds_nothing_up(plan, write, library, other):
    library(
        "* Paint\n",
        node("** Feel the wall", OBSERVE="wall", ANSWERS="damp, rough, fine"),
        node("** Dry it", WHEN="wall = damp"),
        node("** Sand it", WHEN="wall != fine", AFTER="Dry it"),
        node("** Roll", AFTER="Sand it"),
    )
    write(f"* TODO Paint\n{other}")
    plan.decompose()
    assert not plan.follow()["proposals"] and "not known yet" in held("Dry it")
    plan.report("Feel the wall", note="Fine")
    plan.follow()
    assert titles("cancelled") == ["Dry it", "Sand it"] and "Roll" in plan.ready()
    assert not plan.follow()["proposals"]


def test_a_loop_goes_round_as_often_as_the_answers_say(plan, write, library):
    library(
        node("* Polish", ORDERED="t"),
        node("** Review", OBSERVE="faults"),
        node("** Polish :goal:", WHEN="faults"),
    )
    write("* TODO Polish\n")
    assert "retry" in reason(plan.decompose())
    for answer in ("yes", "yes", "no"):
        assert plan.ready() == ["Review"]
        plan.report("Review", note=answer)
        plan.follow()
    assert titles("done") == ["Review"] * 3 and titles("cancelled") == ["Polish"]


def test_only_the_last_round_of_a_loop_takes_the_way_out(plan, write, library):
    library(
        node("* Polish", ORDERED="t"),
        node("** Review", OBSERVE="faults"),
        node("** Polish :goal:", WHEN="faults"),
        node("** Publish", WHEN="not faults"),
    )
    write("* TODO Polish\n")
    plan.decompose()
    for title, note in [("Review", "yes"), ("Review", "no")]:
        plan.report(title, note=note)
        plan.follow()
    assert plan.ready() == ["Publish"]
    for inner in [each for each in tasks() if each.is_open and each.level > 1][1::-1]:
        plan.cli("report", "plan.org", "--task", f"plan.org:{inner.line}", "--done", "--apply")
    plan.follow()
    assert titles("done").count("Publish") == 1 and not titles()


# The order of decompose

STEPS = (
    node("* Buy {thing} :step:", EFFECT="have({thing})", PARAMETERS="thing: food")
    + node("* Heat the pan :step:", EFFECT="hot", NEEDS="gas")
    + node("* Fry :step:", NEEDS="hot and have(eggs)", EFFECT="fed, not have(eggs)")
    + node("* Sing :step:", EFFECT="merry")
)
HUNGRY = node("* TODO Make a quick dinner", ACHIEVE="fed", OBJECTS="eggs: food, kale: food")


def test_a_method_comes_first_then_a_case_then_a_search_and_last_the_model(
    plan, cli, write, library, server
):
    method, steps = library("* Make a quick {meal}\n** Cook\n"), library(STEPS, name="steps.org")
    write(HUNGRY + "* DONE Make a quick lunch\n** DONE Slice\n** DONE Spread\n")
    arguments = "decompose", "plan.org", "--task", "plan.org:1"
    assert "from the method" in reason(plan(*arguments))
    assert "from a search" in reason(plan(*arguments, "--using", "search"))
    method.unlink()
    assert 'from the past case "Make a quick lunch"' in reason(plan(*arguments))
    write(HUNGRY)
    assert "from a search" in reason(plan(*arguments))
    steps.unlink()
    assert not cli.json(*arguments)["proposals"]
    step = {"effort": "1:00", "done_when": "it is so", "after": []}
    server.script = [
        {"steps": [{"title": "Boil rice", **step}, {"title": "Eat", **step}], "why_one_by_one": ""}
    ]
    assert "from the model" in reason(cli.json(*arguments, *server.flags()))


def test_a_search_gives_only_the_steps_and_the_order_that_are_needed(plan, write, library):
    library(STEPS)
    write(HUNGRY)
    plan.decompose()
    assert sorted(titles()) == ["Buy eggs", "Find out: gas?", "Fry", "Heat the pan"]
    assert plan.ready() == ["Buy eggs", "Find out: gas?"]


def test_a_goal_is_not_closed_before_what_it_is_to_achieve_holds(write):
    write(
        node("* TODO Eat", ACHIEVE="fed")
        + node("** CANCELLED Fry", EFFECT="fed")
        + "** DONE Sing\n"
    )
    assert held("Eat") == "it must end with fed, which is not known yet"


def test_a_search_goes_round_a_step_that_failed(plan, write, library):
    library(STEPS, node("* Borrow a hot pan :step:", EFFECT="hot"))
    write(HUNGRY.replace(":END:", ":GAS: yes\n:END:"))
    plan.decompose()
    plan.report("Buy eggs")
    (failed,) = set(titles()) - {"Fry"}
    plan.fail(failed)
    assert set(titles()) == {"Fry", "Heat the pan", "Borrow a hot pan"} - {failed}


# Failure

WAYS = (
    node("* By courier", GOAL="Send {thing}", PREFERENCE=2, ACTION="courier")
    + "** Wrap {thing}\n** Call\n** Wait\n",
    node("* By air", GOAL="Send {thing}", PREFERENCE=1, GUARD="budget > 100")
    + "** Wrap {thing}\n** Fly\n",
    node("* By post", GOAL="Send {thing}") + "** Wrap {thing}\n** Post\n",
)


def test_a_failure_brings_the_next_applicable_method_and_keeps_what_is_done(plan, write, library):
    library(*WAYS)
    write(node("* TODO Send the vase", BUDGET=20))
    plan.decompose()
    plan.report("Wrap the vase")
    assert "keeping 1 finished step" in reason(plan.fail("Call"))
    assert (titles("done"), titles("cancelled"), titles()) == (
        ["Wrap the vase"],
        ["Call", "Wait"],
        ["Post"],
    )
    assert task("Send the vase").properties["METHOD"] == "By post" and not task("Post").inherited(
        "ACTION"
    )


def test_a_tie_after_a_failure_waits_for_the_users_choice(plan, write, library):
    library(*WAYS, node("* By hand", GOAL="Send {thing}") + "** Walk\n")
    write(node("* TODO Send the vase", BUDGET=20))
    plan.decompose()
    result = plan.fail("Call")
    assert not result["proposals"] and "By hand" in said(result, "question")
    plan.decompose("--method", "By hand")
    assert titles() == ["Walk"] and "By courier" in tasks()[0].properties["METHODS_FAILED"]
    assert not plan.decompose("--method", "By hand")["proposals"]


def test_a_method_that_has_failed_is_not_tried_again(plan, cli, write, library):
    library(*WAYS)
    write(node("* TODO Send the vase", BUDGET=20))
    plan.decompose()
    plan.fail("Call")
    plan.report("Post", "failed")
    result = cli.json("replan", "plan.org", "--task", f"plan.org:{task('Post').line}")
    assert '"By courier" has failed here' in said(result, "no-plan")
    assert all(each["action"] == "note" for each in result["proposals"])


def test_repair_climbs_from_attempts_to_alternatives_to_the_goal_above(plan, write, library):
    library(
        node("* Get in", PREFERENCE=1) + "** Open the door :goal:\n",
        "* Get in\n** Climb\n",
        "* Open the door\n** Somehow :oneof:\n",
        node("*** With the key", ATTEMPTS=2, ORDERED="t") + "**** Oil\n**** Turn\n",
        "*** Knock\n",
    )
    write("* TODO Get in\n")
    plan.decompose()
    plan.report("Oil")
    assert "attempt 2 of 2" in reason(plan.fail("Turn"))
    assert titles()[-3:] == ["Oil", "Turn", "Knock"]
    plan.report("Oil")
    assert 'its alternative "Knock"' in reason(plan.fail("Turn"))
    plan.fail("Knock")
    assert titles() == ["Climb"] and titles("done") == ["Oil", "Oil"]
    assert "Open the door" in task("Open the door").properties["METHODS_FAILED"]


def test_repeated_failure_is_a_finding_and_the_method_is_left_alone(plan, cli, write, library):
    method = library(*WAYS)
    before = method.read_bytes()
    write("#+PROPERTY: BUDGET 20\n* TODO Send the vase\n* TODO Send the lamp\n")
    plan.decompose(line=2)
    assert not said(plan.fail("Call"), "failing-method")
    plan.decompose(line=task("Send the lamp").line)
    assert "By courier" in said(plan.fail("Call"), "failing-method")
    assert "failed for 2 goals" in said(cli.json("audit", "plan.org"), "failing-method")
    assert method.read_bytes() == before


def test_the_example_goes_from_its_goal_to_verified_completion(plan, cli, home):
    shutil.copytree(ROOT / "examples" / "publish", home, dirs_exist_ok=True)
    plan.decompose(line=4)
    result = cli.json("work", "plan.org", "--bindings", "bindings.toml")
    assert result["finished"] and result["model_calls"] == 0
    assert [event["title"] for event in result["events"] if event["kind"] == "running"] == [
        "Look for repeated rows in prices.csv",
        "Copy it without the repeated rows",
        "Upload it to the mirror",
        "Upload it to the mirror",
        "Put it in the shared folder",
    ]
    assert (
        titles("cancelled") == ["Copy it as it is", "Upload it to the mirror"]
        and tasks()[0].status == "done"
    )
    assert (
        home / "out/shared/prices.csv"
    ).read_text() == "item,price\napples,3\nbread,2\ncheese,7\n"
