"""Imports, taken up again from the Org text that a user gets."""

from pathlib import Path

import pytest
from msgspec.structs import replace

from orgagent.knowhow.fields import PROBLEM_FIELDS, read_fields
from orgagent.knowhow.importers.files import import_files
from orgagent.knowhow.library import Library
from orgagent.knowhow.model import Problem
from orgagent.knowhow.reading import org_file, read_methods
from tests.support import DATA


def public(*patterns):
    found = (path for pattern in patterns for path in sorted(DATA.glob(f"data/{pattern}"))) if DATA else ()
    return [pytest.param(path, id="/".join(path.parts[-3:])) for path in found if "domain" not in path.name]


def posed(*paths):
    """The library and the first problem."""
    (result,) = import_files(list(map(Path, paths)))
    file = org_file(result.org)
    task = next(node for node in file.root.subtree if node.status)
    methods = [replace(method, scope="") for method in read_methods(file)]
    return Library.of(methods), Problem(task.name, **read_fields(task, PROBLEM_FIELDS))
