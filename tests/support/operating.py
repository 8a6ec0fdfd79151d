"""Apply operations as a skill would, without one."""

from orgagent.agent.session import Session
from orgagent.api import propose
from orgagent.change.journal import Cause
from orgagent.plan.lookup import find_task as task
from orgagent.workspace.config import load_config
from orgagent.workspace.workspace import Workspace

__all__ = ["apply", "forest_of", "new_session", "task"]


def new_session():
    config = load_config()
    return Session(config, Workspace(config), patience=0)


def forest_of(*paths):
    return new_session().read([path.resolve() for path in paths]).forest


def apply(path, make, now=None, reviewed=True, actor="rule", meanwhile=lambda: None):
    """`make` gives the operations for a forest. A refusal is raised."""
    session, roots = new_session(), [path.resolve()]
    if now:
        session.wall_clock = lambda: now
    forest = session.read(roots).forest
    proposal = propose("test", forest.roots[0], "test", make(forest), actor=actor)
    meanwhile()
    try:
        screened, entry = session.apply(roots, [proposal], Cause("test"), reviewed)
    finally:
        session.journal.close()
    for _, error in screened.refused:
        raise error
    return entry
