"""A model to put questions to, with no skill in between."""

from typing import Literal

import msgspec
import pytest

from orgagent.agent.session import Session
from orgagent.workspace.config import load_config
from orgagent.workspace.workspace import Workspace


class Colour(msgspec.Struct):
    colour: Literal["red", "green"]


RED = {"colour": "red"}


def colour_of(model, thing="a tomato", examples=()):
    return model.ask("Name the colour.", thing, Colour, lambda _: None, examples).colour


@pytest.fixture
def told():
    """The notices and the lines of progress that the user has got."""
    return []


@pytest.fixture
def model_named(told, monkeypatch):
    monkeypatch.setattr("orgagent.llm.server._dialects", {})  # a port may be used again
    sessions = []

    def model_named(name, base_url=None, dry_run=False):
        config = load_config().with_model(name, base_url)
        sessions.append(Session(config, Workspace(config), progress=told.append, warn=told.append))
        return sessions[-1].model(dry_run, cached=False)

    yield model_named
    for session in sessions:
        session.journal.close()
