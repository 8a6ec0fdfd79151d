"""An agent follows a change of goal with no person's help, and within what it was allowed."""

import pytest

from orgagent.api import SetGoal
from orgagent.change.remove_dependency import remove_dependency
from orgagent.errors import Refused
from tests.change.test_states import edited
from tests.mcp.test_autonomy import GOAL, titled
from tests.mcp.test_mcp import agent, run
from tests.support.operating import apply, forest_of

LONG = "A household ledger, with " + "accounts, transfers and reports, " * 3


def test_an_agent_changes_the_goal_and_the_check_stays(cli, home):
    old = f"{LONG}and budgets. Amounts are never floats."
    cli("init", "--goal", old, "--check", "test -e built")

    @run
    async def _():
        async with agent() as call, agent() as second:
            await call("add_tasks", tasks=titled("Store", "Show"))
            store, _ = await call.take()
            show, _ = await second.take()
            await call("restructure", change="title", task="A household", other=f"{LONG}and tags")
            briefing = " ".join((await call("context")).split())
            assert "and tags. Amounts are never floats." in briefing
            assert "budgets" not in briefing
            new = "Build a till. Amounts may be floats."
            await call("restructure", change="goal", other=new, reason="The shop has opened.")
            context = await call("context", task=store)
            assert "Build a till\nAmounts may be floats.\n" in context and "shop has" in context
            assert "never" not in context and "ledger" not in context
            assert "still open" in await call("report", task=store, outcome="done")
            (home / "built").touch()
            assert (await call("report", task=store, outcome="done")).startswith("Done.")
            assert (await second("report", task=show, outcome="done")).startswith("Done.")
            await call("restructure", change="goal", task="Store", other="Less", error=True)

    cli("init", "--goal", old)
    text = " ".join((home / "plan.org").read_text().split())
    assert f"Former goal: {old}" in text and text.count(":plan:") == 1
    assert cli.json("review")["proposals"] == []


@pytest.mark.parametrize("autonomy", ["safe", "full"])
def test_without_init_a_new_goal_waits_for_the_owner(write, autonomy):
    text = "* Goal :plan:\nKeep it small.\n** TODO Step\n"
    plan = write(text)

    @run
    async def _():
        async with agent("--autonomy", autonomy) as call:
            assert "Proposed" in await call("restructure", change="goal", other="Goal. Any size.")
            assert "Proposed" in await call("restructure", change="title", task="Goal", other="B")

    assert plan.read_text() == text


@pytest.mark.parametrize(
    ("body", "expected"),
    [
        ("", "New text.\n"),
        ("Old text.", "New text."),
        ("Old\ntext.\n\nMore.\n", "New text.\n\nMore.\n"),
        (
            "Old text.\n#+begin_src sh\nls\n#+end_src\n",
            "New text.\n#+begin_src sh\nls\n#+end_src\n",
        ),
        ("Rules:\n- one\n", "New text.\n\nRules:\n- one\n"),
        ("By <2027-02-01 Mon>.", "New text.\n\nBy <2027-02-01 Mon>."),
    ],
)
def test_a_new_goal_replaces_only_plain_opening_prose(body, expected):
    text = edited(f"* Job\n{body}", lambda job: SetGoal(job, "Other job. New text."))
    assert text.startswith("* Other job\n") and text.endswith("\n" + expected)
    assert ("Former goal: Job. Old text.\n" in text) == body.startswith("Old")


def test_work_after_a_cancelled_task_is_kept_by_a_fact_or_by_unwait(cli):
    cli("init", "--goal", GOAL)

    @run
    async def _():
        async with agent() as call:
            later = [{"title": "Print", "after": [1, 2]}, {"title": "Page", "after": [2]}]
            await call("add_tasks", tasks=titled("Parse", "Colour") + later)
            await call("restructure", task="Colour", change="cancel", reason="Nobody wants it.")
            assert "Print: it comes after" in await call("audit")
            await call("restructure", task="Print", change="unwait", other="Colour")
            assert "Page: it comes after" in await call("audit")
            await call("report", task="Page", outcome="fact", note="It is still wanted.")
            assert await call("audit") == "Nothing is amiss."
            await call("report", task="Print", outcome="done", error=True)
            await call("restructure", task="Print", change="unwait", other="Parse")
            await call("restructure", task="Print", change="unwait", other="Parse", error=True)
            for title in ("Print", "Page", "Parse"):
                asked = await call("report", task=title, outcome="done", note="It works.")
            assert asked.partition("A question for you")[2].count("Colour") == 1


def test_unwait_keeps_the_waits_for_private_and_protected_tasks(cli, write):
    plan = write("""
        * TODO Zebra :private:
        :PROPERTIES:
        :ID: zebra
        :END:
        * TODO Sign off
        :PROPERTIES:
        :ID: sign
        :AGENT: off
        :END:
        * TODO Draft
        :PROPERTIES:
        :ID: draft
        :END:
        * TODO Publish
        :PROPERTIES:
        :BLOCKER: ids(zebra sign draft)
        :END:
    """)
    cli("init")

    @run
    async def _():
        async with agent() as call:
            said = await call("restructure", task="Publish", change="unwait", other="Draft")
            assert "no longer waits" in said
            said = await call("restructure", task="Publish", change="unwait", other="Sign")
            assert "Proposed" in said

    assert "ids(zebra sign)\n" in plan.read_text()


def plan_with(write, stated, on_a=""):
    return write(
        f"* TODO B\n:PROPERTIES:\n:ID: b\n:END:\n* TODO A\n:PROPERTIES:\n:ID: a\n{on_a}:END:\n"
        f"* TODO Job\n:PROPERTIES:\n:ID: job\n{stated}\n:END:\n"
    )


def removal(forest):
    (file,) = forest.files.values()
    return remove_dependency(forest, file.nodes[3], file.nodes[2])


@pytest.mark.parametrize(
    ("stated", "left"),
    [
        (':BLOCKER: ids("a" "b")', {"BLOCKER": 'ids("b")'}),
        (":BLOCKER: ids(a) ids(b)", {"BLOCKER": "ids(b)"}),
        (':BLOCKER: ids("id:a")', {}),
        (":BLOCKER: a b", {"BLOCKER": "b"}),
        (":BLOCKER: previous-sibling ids(b)", {"BLOCKER": "ids(b)"}),
        (":depends: b, a {gapduration 1d}", {"DEPENDS": "b"}),
        (":ORG_GTD_DEPENDS_ON: b a", {"ORG_GTD_DEPENDS_ON": "b"}),
    ],
)
def test_one_dependency_is_removed_in_each_dialect(write, stated, left):
    plan = plan_with(write, stated, ":ORG_GTD_BLOCKS: job\n" if "GTD" in stated else "")
    apply(plan, removal)
    _, _, awaited, job = forest_of(plan).files[plan].nodes
    assert job.properties == {"ID": "job"} | left
    assert awaited.properties == {"ID": "a"}


@pytest.mark.parametrize("blocker", ["siblings", "consider any ids(a b)", "ids(b)"])
def test_a_rule_or_a_missing_dependency_is_not_removed(write, blocker):
    with pytest.raises(Refused):
        removal(forest_of(plan_with(write, f":BLOCKER: {blocker}")))


def test_one_call_adds_groups_with_their_steps_and_their_order(cli):
    cli("init", "--goal", "A till")
    tasks = [
        {"title": "Store"},
        {"title": "Schema", "under": 1},
        {"title": "Queries", "under": 1, "after": [2], "notes": "= and --like filters"},
        {"title": "Screens", "after": [1]},
        {"title": "Basket", "under": 4},
    ]

    @run
    async def _():
        async with agent() as call:
            across = [*tasks, {"title": "Totals", "under": 4, "after": [3]}]
            assert "same parent" in await call("add_tasks", tasks=across, error=True)
            assert (await call("add_tasks", tasks=tasks)).count("[open]") == 5
            assert "\n= and --like filters" in await call("context", task="Queries")

    assert [task["title"] for task in cli.json("next", "plan.org")["tasks"]] == ["Schema"]


def test_replies_keep_a_handle_and_know_of_claims_and_waiting_tasks(cli):
    cli("init", "--goal", "A till")

    @run
    async def _():
        async with agent() as call:
            added = await call("add_tasks", tasks=titled("Store", "Show"))
            await call("restructure", change="wait", task="Show", other="Store")
            store, _ = await call.take()
            assert f"{store} [open] Store" in added
            assert f"{store} [open] Store" in await call("context")
            assert "now high" in await call(
                "restructure", change="priority", task="Show", other="high"
            )
            assert "worked on by you" in await call("why", task=store)
            assert f"{store} [open] Store (held by you)" in await call("search")
            reply = await call("restructure", change="cancel", task=store, reason="No disk.")
            assert reply.startswith(f"Cancelled:\n{store} Store") and reply.endswith("[open] Show")


def test_what_failed_and_was_then_cancelled_is_one_dead_end(cli):
    cli("init", "--goal", "A till")

    @run
    async def _():
        async with agent() as call:
            await call("add_tasks", tasks=titled("Print", "Show"))
            await call("report", task="Print", outcome="fact", note="The port is serial.")
            await call("report", task="Print", outcome="failed", note="No driver.")
            await call("restructure", change="cancel", task="Print", reason="No printer.")
            briefing = await call("context")
            assert briefing.count("] Print:") == 1 and "No printer. / No driver." in briefing
            assert "serial" not in await call("context", task="Show")


def test_the_results_of_an_awaited_group_reach_a_task(cli, write):
    plan = write("""
        * Goal :plan:
        :PROPERTIES:
        :ORDERED: t
        :END:
        ** DONE Store
        *** DONE Schema
        Outcome: rows() yields (id, text).
        ** TODO Screens
    """)
    assert "- Schema: rows() yields (id, text)." in cli("context", plan, "--task", "Screens").out
