"""An agent's work is unharmed at whatever moment its plan is renamed."""

import re
from itertools import count

import pytest

from orgagent.agent.session import Session
from orgagent.change.journal import Journal
from orgagent.change.journal.database import Database
from orgagent.commands.shared.base import select
from orgagent.commands.shared.work_flags import Binding
from orgagent.mcp.server import call
from orgagent.work.agents import Agent
from orgagent.work.ledger import Ledger
from orgagent.workspace import user_dirs
from orgagent.workspace.config import load_config
from orgagent.workspace.disk import DiskFile
from orgagent.workspace.workspace import Workspace
from tests.support.faults import SOAK


def connect(path, name):
    """A function that calls a tool as one agent, and returns the text of the reply."""
    config = load_config()
    session = Session(config, Workspace(config))
    request = Binding(paths=(str(path),))
    agent = Agent(request.run_context(session, select(session, request), name))
    return lambda tool, **arguments: call(agent, tool, arguments).content[0].text


class Interruption:
    """Does something before the nth look at the journal or at a file."""

    def __init__(self, monkeypatch):
        self.looks_left = None
        self.action = None
        for owner, name in ((Database, "query"), (DiskFile, "stamp"), (DiskFile, "read")):
            monkeypatch.setattr(owner, name, self._counted(getattr(owner, name)))

    def _counted(self, method):
        def counted(*arguments):
            if self.action and self.looks_left == 0:
                action, self.action = self.action, None
                action()
            elif self.action:
                self.looks_left -= 1
            return method(*arguments)

        return counted


@pytest.mark.parametrize("is_watched", [False, True])
@pytest.mark.parametrize("named", ["plan.org", "."])
def test_a_rename_at_any_moment_of_taking_and_reporting(
    cli, write, home, monkeypatch, named, is_watched
):
    for module in ("renames", "run_context"):
        monkeypatch.setattr(f"orgagent.work.{module}.SAVE_SECONDS", 0)
    interruption = Interruption(monkeypatch)
    for moment in count(0, 1 if SOAK else 4):
        monkeypatch.setenv("XDG_STATE_HOME", str(home.parent / f"state {moment}"))
        journal = Journal(user_dirs.state_folder())
        plan = write("* Goal\n** TODO One\n** TODO Two\n** TODO Three\n", f"{moment}/plan.org")
        renamed = plan.with_name("new.org")
        cli("init", plan, "--check", "true")
        other = connect(plan.parent / named, "other")
        assert "[open] One" in other("next_task")
        agent = connect(plan.parent / named, "agent")

        def rename(old=plan, new=renamed, journal=journal):
            old.rename(new)
            if is_watched:
                journal.rename_file(old, new)

        interruption.looks_left = moment
        interruption.action = rename
        briefing = agent("next_task")
        assert "[open] Two" in briefing, moment
        assert "`true` passes" in briefing, moment
        handle = re.search(r"@\w+", briefing)[0]
        assert agent("report", task=handle, outcome="done").startswith("Done."), moment
        if interruption.action:
            break  # there is no later moment
        assert list(plan.parent.glob("*.org")) == [renamed], moment
        assert "** DONE Two" in renamed.read_text(), moment
        assert "[open] Three" in agent("next_task"), moment
        key = Workspace(load_config()).load(renamed).nodes[3].key
        kinds = [event.kind for event in Ledger(journal).history(str(renamed), key)]
        assert kinds == ["running", "claimed", "passed", "done"], moment
    assert moment > 100
