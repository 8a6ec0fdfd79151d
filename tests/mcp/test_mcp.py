"""`orgagent mcp` through the official client, and the same for an agent at the command line."""

import asyncio
import json
import os
import re
import subprocess
from contextlib import asynccontextmanager

from mcp import Client, StdioServerParameters, stdio_client

from orgagent.mcp.tools import TOOLS
from orgagent.text.tokens import count_tokens
from tests.support import EMACSEN, ORGAGENT, ROOT, replace, wait_for
from tests.support.working import KEYWORDS, MADE, states, step, task


class Agent:
    def __init__(self, client):
        self.client = client

    async def __call__(self, tool, /, error=False, **arguments):
        result = await self.client.call_tool(tool, arguments)
        assert result.is_error == error, result.content
        assert count_tokens(result.content[0].text) <= 2000
        return result.content[0].text

    async def take(self):
        """The handle and title of the next task, or None and the reason."""
        text = await self("next_task")
        found = re.match(r"Task (\S+) is yours.*## Task\n\[\w+\] ([^\n]*)", text, re.DOTALL)
        return found.groups() if found else (None, text)


@asynccontextmanager
async def agent(*flags, **options):
    arguments = ["mcp", "plan.org", "--check", f"made={MADE}", *flags]
    server = StdioServerParameters(command=ORGAGENT, args=arguments, env=dict(os.environ))
    async with Client(stdio_client(server), **options) as client:
        yield Agent(client)


def run(test):
    """Decorates the body of a test."""
    asyncio.run(asyncio.wait_for(test(), 180))


def test_two_clients_finish_a_plan_that_its_owner_is_typing_in(cli, write, home, monkeypatch):
    phases = (
        task(f"** TODO Phase {n} [0/5]")
        + "".join(task(f"*** TODO s{n}{m}", VERIFY="made") for m in range(5))
        for n in range(3)
    )
    plan = write(task("* TODO Goal", ORDERED="t") + "".join(phases) + "* Thoughts\n")
    lisp = ROOT / "tests" / "emacs"
    owner = [EMACSEN[-1], "-Q", "--batch", "-l", lisp / "packages.el", "-L", lisp, "-l", "owner.el"]
    taken = [], []

    async def work(call, mine):
        while (found := await call.take()) != (None, "The plan is finished."):
            handle, title = found
            if handle:
                mine.append(title)
                assert "still open" in await call(
                    "report", task=handle, outcome="done", note="not really"
                )
                (home / title).touch()
                assert (
                    await call("report", task=handle, outcome="done", note=f"made {title}")
                ).startswith("Done.")
            else:
                await asyncio.sleep(0.05)

    @run
    async def _():
        # Emacs starts after the servers, which have to notice it.
        async with agent() as one, agent(mode="legacy") as other:
            with subprocess.Popen(owner, stdout=subprocess.PIPE, text=True) as emacs:
                try:
                    wait_for((home / "typing").exists, 60)
                    await asyncio.gather(work(one, taken[0]), work(other, taken[1]))
                    assert "DONE" not in plan.read_text()  # it all went into the unsaved buffer
                finally:
                    (home / "enough").touch()
                thoughts = int(emacs.communicate(timeout=60)[0])
        assert re.findall(r"Thought (\d+)", plan.read_text()) == [
            str(n + 1) for n in range(thoughts)
        ]

    assert all(taken) and sorted(taken[0] + taken[1]) == [
        f"s{n}{m}" for n in range(3) for m in range(5)
    ]
    assert set(states(cli).values()) == {"done", None} and plan.read_text().count("[5/5]") == 3
    assert cli.json("log", "--replay")["states"] == {"done": 19}


def test_schemas_and_replies_keep_to_their_budgets(write, record_property):
    write(
        task("* TODO Goal")
        + "".join(
            task(f"** TODO Step {n}\nDEADLINE: <2020-01-01>", "word " * 900 + "\n")
            for n in range(400)
        )
    )

    @run
    async def _():
        async with agent("--budget", "500") as call:
            tools = [
                each.model_dump(by_alias=True, exclude_none=True)
                for each in (await call.client.list_tools()).tools
            ]
            tokens = count_tokens(json.dumps(tools, separators=(",", ":")))
            record_property("tokens in the schemas", tokens)
            assert len(tools) == len(TOOLS) and tokens < 1500
            asked = {
                "next_task": {},
                "context": {"task": "Step 77"},
                "search": {"query": "word"},
                "audit": {},
            }
            for tool, arguments in asked.items():
                assert 300 < count_tokens(await call(tool, **arguments)) <= 500
            assert re.search(r"And 3\d\d more", await call("search"))
            assert "bad arguments" in await call(
                "report", error=True, task="Step 1", outcome="finished"
            )
            assert "no tool named" in await call("delete", error=True)


def test_nothing_private_or_outside_is_reached(write, home):
    write("* TODO Elsewhere\n", "other.org")
    secret = (
        task("** TODO Zebra surgery :private:", "Zebra notes.\n", ID="z", BLOCKER="b")
        + "*** FAILED Zebra part\n"
    )
    public = task("** TODO Surgery bills", BLOCKER="z", ID="bills") + task(
        "** TODO Surgery trip", ID="b"
    )
    text = write(
        KEYWORDS + task("* TODO Goal") + secret + public + "* TODO Next door\n"
    ).read_text()

    @run
    async def _():
        async with agent("--task", "Goal") as call:
            said = [await call("search", query=words) for words in ("", "surgery", "notes")]
            said += [
                await call(tool, task=name)
                for tool in ("why", "context")
                for name in ("bills", "Goal")
            ]
            said += [await call("audit"), await call("next_task"), await call("next_task")]
            for name in (
                "z",
                "plan.org:3",
                "surgery",
                "part",
                "other.org:1",
                "Elsewhere",
                "Next door",
            ):
                said.append(await call("context", task=name, error=True))
            said.append(
                await call(
                    "restructure", task="trip", change="wait", other="bills", reason="x", error=True
                )
            )
            assert "a private task" in said[-1] and "zebra" not in " ".join(said).lower()
        assert (home / "plan.org").read_text() == text


def test_questions_keep_to_the_subtree_and_out_of_the_journal(cli, write):
    write(
        KEYWORDS
        + task("* TODO Goal")
        + task("** TODO Ours")
        + task("*** FAILED Inside")
        + task("*** TODO Dropped")
        + task("*** TODO First twin", ID="twin")
        + task("*** TODO Second twin", ID="twin")
        + task("** FAILED Outside")
    )
    cli("report", "plan.org", "--task", "Dropped", "--done", "--apply")
    assert "orgagent undo" in cli("why", "plan.org", "--task", "Dropped", "--mode", "paragraph").out

    @run
    async def _():
        async with agent("--task", "Ours") as call:
            findings = await call("audit")
            assert "Inside" in findings and "Outside" not in findings
            assert "orgagent undo" not in await call("why", task="Dropped")
            for tool in ("why", "context"):
                assert "First twin" in await call(tool, task="First twin")


def test_adding_is_immediate_and_restructuring_is_reviewed(cli, write):
    plan = write(
        KEYWORDS
        + task("* TODO Goal")
        + task("** TODO Big")
        + task("* TODO Automatic", ACTION="shell")
    )

    @run
    async def _():
        async with agent() as call:
            handle, _ = await call.take()
            tasks = [
                {"title": "Second :x:\n* DONE y", "after": [2]},
                {"title": "First", "notes": ":VERIFY: made"},
            ]
            assert "First" in await call("add_tasks", parent=handle, tasks=tasks)
            assert (await call.take())[1] == "First" and "done" not in states(cli).values()
            assert "Proposed" in await call(
                "add_tasks", parent="Automatic", tasks=[{"title": "Run this"}]
            )
            assert "bad arg" in await call(
                "add_tasks", error=True, parent="Goal", tasks=[{"title": "a", "ACTION": "x"}]
            )
            assert "review" in await call("report", task="First", outcome="done")
            assert "Proposed" in await call(
                "restructure", task="Second", change="cancel", reason="not needed"
            )
            assert "CANCELLED Second" not in plan.read_text() and "Run this" not in plan.read_text()
        cli("review", "--accept-all")
        async with agent("--autonomy", "full") as call:
            assert (
                await call("restructure", task="Run this", change="move", other="Goal", reason="x")
                == 'Changed: "Run this" is now under "Goal".'
            )

    assert "DONE First" in plan.read_text() and "CANCELLED Second" in plan.read_text()
    assert cli.json("log")["entries"][0]["items"][0]["actor"] == "model"


def report(cli, name, title, *flags, code=0):
    return cli("report", "plan.org", "--agent", name, "--task", title, "--apply", *flags, code=code)


def test_a_claim_holds_until_it_expires_and_is_then_verified(cli, write, config, home):
    config(f"work.checks.made = '{MADE}'")
    write(step("* TODO a", RESOURCE="db") + step("* TODO b", RESOURCE="db"))
    handle = cli.json("claim", "plan.org", "--agent", "one")["task"]
    assert "[open] a" in cli("context", "plan.org", "--task", handle).out
    assert "one holds it" in cli("claim", "plan.org", "--agent", "two", code=1).out
    assert "held by one" in report(cli, "two", "a", "--done", code=2).err
    assert "cannot be started" in report(cli, "two", "b", "--done", code=2).err
    config(f"work.checks.made = '{MADE}'\nwork.claim_seconds = 0.001")
    (home / "a").touch()
    report(cli, "one", handle, "--note", "nearly there")
    assert (
        "[open] b" in cli("claim", "plan.org", "--agent", "two").out and states(cli)["a"] == "done"
    )


def test_pruning_revokes_a_claim_and_an_edit_must_be_read(cli, write, config, home):
    config(f"work.checks.made = '{MADE}'")
    plan = write(
        KEYWORDS
        + task("* TODO Branch")
        + step("** TODO a", RESOURCE="db")
        + step("* TODO b", "Red.\n", RESOURCE="db")
    )
    handle = cli.json("claim", "plan.org", "--agent", "one")["task"]
    replace(plan, "TODO Branch", "CANCELLED Branch")
    assert "[open] b" in cli("claim", "plan.org", "--agent", "two").out
    assert "revoked" in report(cli, "one", handle, "--done", code=2).err
    (home / "b").touch()
    replace(plan, "Red", "Blue")
    assert "Blue." in report(cli, "two", "b", "--done", code=1).out
    report(cli, "two", "b", "--done")
    assert states(cli)["b"] == "done"


def test_an_agent_cannot_get_round_a_check(cli, write, monkeypatch):
    write(KEYWORDS + step("* TODO a") + step("* TODO b") + step("* TODO c"))
    monkeypatch.setenv("ORGAGENT_AGENT", "one")
    assert (
        "no check is bound"
        in cli("report", "plan.org", "--task", "a", "--done", "--apply", code=1).out
    )
    assert "still open" in report(cli, "one", "b", "--failed", "--note", "no disk").out
    assert "given up" in report(cli, "one", "b", "--failed", "--note", "no disk").out
    report(cli, "one", "c", "--blocked", "--note", "needs a key")
    assert states(cli) == {"a": "waiting", "b": "failed", "c": "waiting"}
