"""An agent starts from `init`, and finishes with no person's help."""

import asyncio
import json
import os
import re
import tomllib
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from datetime import date, timedelta

import pytest
from mcp import Client, StdioServerParameters, stdio_client

from orgagent.change.operations.headline import SetPriority, SetTitle
from orgagent.work.error_excerpt import error_excerpt
from tests.change.test_states import by_emacs, edited
from tests.mcp.test_mcp import Agent, agent, report, run
from tests.support import ORGAGENT, ROOT, wait_for
from tests.support.working import states

CASES = ROOT / "tests" / "cases" / "agents"
GOAL = "Build a diff tool. Use the standard library only."


def titled(*titles):
    return [{"title": title} for title in titles]


def test_init_adds_to_a_projects_set_up_and_keeps_what_is_there(cli, write, home):
    write('{"mcpServers": {"other": {"command": "x"}}}', ".mcp.json")
    write('model = "m"', ".codex/config.toml")
    write("# Ours\n", "AGENTS.md")
    assert "claude mcp add orgagent --" in cli("init", "--goal", GOAL).out
    assert (home / "AGENTS.md").read_text() == "# Ours\n"
    result = cli.json("init", "--goal", GOAL, "--setup")
    servers = json.loads((home / ".mcp.json").read_text())["mcpServers"]
    codex = tomllib.loads((home / ".codex/config.toml").read_text())
    assert set(servers) == {"other", "orgagent"} and codex["model"] == "m"
    assert servers["orgagent"]["args"][-2:] == ["mcp", result["file"]]
    assert codex["mcp_servers"]["orgagent"]["args"] == servers["orgagent"]["args"]
    assert (home / "AGENTS.md").read_text().startswith("# Ours\n\n## Working")
    assert (home / "plan.org").read_text().count("Build a diff tool") == 1
    assert cli.json("init", "--setup")["written"] == []
    assert "add tasks" in cli("claim", "plan.org", "--agent", "one", code=1).out
    assert "another plan" in cli("init", "b.org", "--goal", "B", "--setup", code=2).err
    assert "needs a goal" in cli("init", "b.org", code=2).err


def test_no_edit_to_the_plan_replaces_the_check_or_grants_trust(cli, write, config, home):
    config("work.checks.easy = 'true'")
    cli("init", "--goal", GOAL, "--check", "test -e built")
    plan = home / "plan.org"
    plan.write_text(plan.read_text() + "** TODO a\n:PROPERTIES:\n:VERIFY: easy\n:END:\n")
    write(plan.read_text().replace("VERIFY", "NOTE"), "copy.org")
    assert "still open" in report(cli, "one", "plan.org:3", "--done", code=1).out
    (home / "built").touch()
    report(cli, "one", "plan.org:3", "--done")
    assert states(cli)["a"] == "done" and "VERIFIED_BY" not in plan.read_text()
    flags = "--agent", "one", "--task", "copy.org:3", "--done", "--apply"
    assert cli.json("report", "copy.org", *flags)["outcome"] == "review"


def test_a_default_check_closes_no_task_that_was_only_claimed(cli, write):
    write("* TODO a\n")
    cli("init", "--check", "true")
    cli("claim", "plan.org", "--agent", "one")
    cli("claim", "plan.org", "--agent", "one", "--release")
    assert "lapsed" in cli("claim", "plan.org", "--agent", "two").out
    assert states(cli) == {"a": "open"}


def test_a_failed_check_shows_its_error(cli, write):
    write((CASES / "check-output.org").read_text())
    checks = (CASES / "check-output.toml").read_text()
    for text in (checks, checks.replace("[checks]", "[work.checks]")):
        bindings = write(text, "bindings.toml")
        said = report(cli, "one", "Make", "--done", "--bindings", bindings, code=1).out
        assert "KeyError: price" in said
    compiled = "a.c:3:5: error: no x\n" + "noise\n" * 500 + "make: *** Stop.\n"
    assert error_excerpt("", compiled) == "a.c:3:5: error: no x / make: *** Stop."


def test_a_context_has_the_text_and_notes_above_it_once(cli):
    text = cli("context", CASES / "goal-missing.org", "--task", "Set exit codes").out
    for part in ("Build the tool", "standard library only", "Exit 0 when equal"):
        assert text.count(part) == 1
    assert "goal-missing.org" not in text


def test_a_goal_too_long_for_a_title_is_said_once(cli):
    goal = "A household ledger, with " + "accounts, budgets and reports, " * 4 + "in whole cents."
    cli("init", "--goal", goal)
    briefing = " ".join(cli("context", "plan.org").out.split())
    assert goal in briefing
    assert briefing.count("A household ledger") == 1


def test_the_next_step_is_said_to_await_review(cli, write):
    write((CASES / "two-steps.org").read_text())
    report(cli, "one", "Step one", "--done")
    assert "to review" in cli("claim", "plan.org", "--agent", "one", code=1).out
    for command in (["context"], ["next"], ["audit"], ["why", "--task", "Step two"]):
        assert "reported done, and awaits" in cli(*command, "plan.org").out


def test_titles_and_priorities_are_set_as_org_sets_them(tmp_path):
    edits = {
        '(org-edit-headline "New words")': lambda job: SetTitle(job, "New words"),
        "(org-priority ?A)": lambda job: SetPriority(job, "A"),
    }
    headlines = ("* Job", "* TODO Job", "* TODO [#C] Job", "* [#B] Job :x:", "* DONE Job :x:y:")
    cases, ours = [], []
    for headline in headlines:
        for lisp, make in edits.items():
            text = f"{headline}\nBody.\n"
            cases.append({"text": text, "now": "2027-01-04 10:00", "options": "()", "edit": lisp})
            ours.append(edited(text, make).split())
    assert ours == [text.split() for text in by_emacs(cases, tmp_path)]


def test_an_agent_finishes_alone_across_a_restart(cli, home):
    cli("init", "--goal", GOAL)

    @run
    async def _():
        async with agent() as call:
            assert "add tasks" in await call("context")
            await call("add_tasks", tasks=[{"title": "Core", "done_when": "it runs"}])
            await call("add_tasks", parent="Core", tasks=titled("Parse files", "Compare lines"))
            await call("add_tasks", tasks=titled("Colour output", "Document parsing"))
            parse, _ = await call.take()
            await call("report", task=parse, outcome="fact", note="Parsing yields Line tuples.")
            await call("report", outcome="fact", note="It must run on Python 3.9.")
            added = await call("add_tasks", tasks=titled("Detect encodings"), found_in=parse)
            detect = added.split()[1]
            await call("restructure", task=parse, change="wait", other=detect)
            assert "while working on: Parse files" in await call("context", task=detect)
            await call("report", task=detect, outcome="done", note="UTF-8 only")
            assert "nothing verified" in await call("report", task=parse, outcome="done")
            asked = await call("report", task="Compare", outcome="done", note="uses difflib")
            assert "A question for you" in asked
            invented = "Parse files and compare lines took 47 hours."
            assert "47" in await call("report", outcome="answer", note=invented, error=True)
            summary = "It can parse files, and compare lines with difflib."
            await call("report", outcome="answer", note=summary)
            await call("report", task="Colour", outcome="failed", note="curses needs a terminal")
            asked = await call(
                "report", task="Colour", outcome="failed", note="curses needs a terminal"
            )
            assert "A question for you" in asked and "prune" in asked
            verdict = {"verdict": "prune", "quote": "no such words", "reason": "It is not needed."}
            await call("report", outcome="answer", note=json.dumps(verdict), error=True)
            verdict["quote"] = "curses needs a terminal"
            assert "Applied" in await call("report", outcome="answer", note=json.dumps(verdict))
        async with agent() as call:
            briefing = await call("context")
            for part in ("standard library", "Python 3.9", "Line tuples", "curses needs"):
                assert part in briefing
            context = await call("context", task="Document")
            assert context.count("Line tuples") == context.count("Python 3.9") == 1
            while (taken := await call.take())[0]:
                await call("report", task=taken[0], outcome="done")
            assert taken[1] == "The plan is finished."

    text = (home / "plan.org").read_text()
    assert "and compare lines with difflib" in text and "DONE Core" in text
    assert "unverified" in {each["rule"] for each in cli.json("audit", "plan.org")["findings"]}
    assert len(re.findall(r":VERIFIED_BY: +nothing", text)) == 5


def test_the_briefing_has_what_awaits_the_owner_and_no_check_that_has_passed_since(cli, home):
    cli("init", "--goal", GOAL, "--check", "test -e built")

    @run
    async def _():
        async with agent() as call:
            await call("add_tasks", tasks=titled("Parse files", "Compare lines"))
            parse, _ = await call.take()
            await call("report", task=parse, outcome="done")
            assert "claimed success" in await call("context")
            (home / "built").touch()
            await call("report", task=parse, outcome="done")
            await call("restructure", task="Compare", change="deadline", other="2030-01-01")
            briefing = await call("context")
            assert "claimed success" not in briefing
            assert "`deadline` is proposed, and awaits the owner" in briefing


def test_an_agent_edits_the_task_that_it_holds(cli, write):
    plan = write("* Goal :plan:\n** TODO [#C] Old [0/0] :x:\n")
    cli("init")

    @run
    async def _():
        async with agent() as call:
            handle, _ = await call.take()
            edits = {"title": "DONE New :y:", "priority": "a", "scheduled": "2020-01-06"}
            for change, value in edits.items():
                assert (
                    await call("restructure", task=handle, change=change, other=value)
                ).startswith("Changed: ")
            await call("restructure", task=handle, change="priority", other="Z", error=True)
            assert "New" in await call("today")
            assert (await call("report", task=handle, outcome="done")).startswith("Done.")
            said = await call("restructure", task="Goal", change="deadline", other="2030-01-01")
            assert "Proposed" in said

    assert re.search(r'DONE \[#A\] "DONE" New :y \[0/0\] +:x:\n.*<2020-01-06', plan.read_text())


def test_a_crowded_day_still_names_the_deadline_at_risk(cli, write):
    chores = "".join(f"** TODO Chore {n}\nSCHEDULED: <2020-01-06 Mon>\n" for n in range(400))
    tomorrow = date.today() + timedelta(days=1)
    thesis = f"** TODO Thesis\nDEADLINE: <{tomorrow}>\n:PROPERTIES:\n:Effort: 90:00\n:END:\n"
    write(f"* Goal :plan:\n{chores}{thesis}")
    cli("init")

    @run
    async def _():
        async with agent() as call:
            first, *_, last = (await call("today")).splitlines()
            assert first.startswith("At risk: ") and "Thesis" in first
            assert last == "More is due than is listed here."


def test_no_question_or_fact_brings_private_text(cli, write):
    write("""
        * Goal
        ** TODO Build the shed
        *** DONE Zebra loan :private:
        - Note taken on [2027-01-04 Mon 10:00] \\\\
          orgagent: Fact: Zebra pays for the roof.
        *** DONE Pour the base
        Outcome: it is level.
        *** TODO Fit the roof
    """)
    cli("init")

    @run
    async def _():
        async with agent() as call:
            said = [await call("context"), await call("next_task")]
            said.append(await call("report", task="roof", outcome="done", note="tin sheets"))
            assert "A question for you" in said[-1]
            said.append(await call("report", outcome="answer", note="x" * 30, error=True))
            assert "zebra" not in " ".join(said).lower()


def test_a_new_file_and_a_repeated_id_take_tasks(write, home):
    @run
    async def _():
        async with agent() as call:
            assert "add tasks" in await call("next_task")
            assert "First" in await call("add_tasks", tasks=titled("First"))
            twin = ":PROPERTIES:\n:ID: twin\n:END:\n"
            write(f"* TODO One\n{twin}* TODO Two\n{twin}")
            assert "Child" in await call("add_tasks", parent="One", tasks=titled("Child"))


def test_a_slow_check_reports_progress_holds_up_nothing_and_can_be_cancelled(cli, write, home):
    write("* TODO a\n")
    cli(
        "init",
        "--check",
        "test -e quick || { trap 'touch stopped; exit 1' TERM; sleep 99 & wait; }",
    )

    @run
    async def _():
        async with agent() as call:
            for tool in (await call.client.list_tools()).tools:
                hints = tool.annotations
                assert (
                    hints.read_only_hint or hints.destructive_hint is hints.open_world_hint is False
                )
            checking = asyncio.Event()

            async def on_progress(progress, total, message):
                if "check" in message:
                    checking.set()

            arguments = {"task": "a", "outcome": "done"}
            slow = call.client.call_tool("report", arguments, progress_callback=on_progress)
            slow = asyncio.create_task(slow)
            await checking.wait()
            assert "[open] a" in await call("search")
            assert "being checked" in await call("report", error=True, **arguments)
            slow.cancel()
            with suppress(asyncio.CancelledError):
                await slow
            await asyncio.to_thread(wait_for, (home / "stopped").exists)
            (home / "quick").touch()
            while (await call.client.call_tool("report", arguments)).is_error:
                await asyncio.sleep(0.1)

    assert states(cli) == {"a": "done"}


@asynccontextmanager
async def agent_on(path):
    server = StdioServerParameters(command=ORGAGENT, args=["mcp", path], env=dict(os.environ))
    async with Client(stdio_client(server)) as client:
        yield Agent(client)


@pytest.mark.parametrize("with_daemon", [False, True])
def test_four_agents_do_each_task_once_though_the_file_is_renamed(
    cli, write, home, request, with_daemon
):
    titles = [f"Step {number}" for number in range(24)]
    write("* Goal\n" + "".join(f"** TODO {title}\n" for title in titles))
    cli("init", "--check", 'sleep 0.1; echo "$ORGAGENT_TITLE" >> checked')
    if with_daemon:
        request.getfixturevalue("watch")(home)
    renames = {6: ("plan.org", "second.org"), 15: ("second.org", "third.org")}
    taken = []
    takers = set()

    async def work(call):
        while (found := await call.take()) != (None, "The plan is finished."):
            handle, title = found
            if not handle:
                await asyncio.sleep(0.1)
                continue
            taken.append(title)
            takers.add(call)
            if names := renames.get(len(taken)):
                (home / names[0]).rename(home / names[1])
            assert (await call("report", task=handle, outcome="done")).startswith("Done.")

    @run
    async def _():
        async with AsyncExitStack() as stack:
            paths = ("plan.org", "plan.org", ".", ".")
            calls = [await stack.enter_async_context(agent_on(path)) for path in paths]
            await asyncio.gather(*map(work, calls))

    assert sorted(taken) == sorted(titles)
    assert sorted((home / "checked").read_text().splitlines()) == sorted(titles)
    assert len(takers) == 4
    assert [path.name for path in home.glob("*.org")] == ["third.org"]
    assert (home / "third.org").read_text().count("** DONE") == len(titles)
