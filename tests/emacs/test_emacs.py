"""Runs the ERT tests of tests/emacs in each Emacs, against the real daemon."""

import os
import re
import shutil

import pytest

from tests.support import EMACSEN, ROOT, emacs

TESTS = ROOT / "tests" / "emacs"
LOAD = ("-l", TESTS / "packages.el", "-L", TESTS)
each_emacs = pytest.mark.parametrize(
    "program", EMACSEN or [None], ids=["system", "30"][: len(EMACSEN) or 1]
)


@each_emacs
@pytest.mark.parametrize("suite", sorted(path.name for path in TESTS.glob("*-tests.el")))
def test_ert(program, suite, server, monkeypatch, record_property):
    server.script, server.delay = [{"summary": "We did pack and drive, for the move."}], 1.5
    monkeypatch.setenv("SLOW_MODEL", server.flags()[-1])
    selector = f'(ert-run-tests-batch-and-exit "{os.environ.get("ERT", "")}")'
    report = emacs(*LOAD, "-l", suite, "--eval", selector, program=program, timeout=600).stderr
    assert "skipped" not in report.lower().rpartition("ran ")[2]
    record_property("passed", int(re.search(r"Ran (\d+) tests", report)[1]))


@each_emacs
def test_the_package_is_clean(program):
    emacs(*LOAD, "-l", TESTS / "lint.el", program=program)


def test_emacs_30_is_there_where_it_can_be_installed():
    versions = [
        emacs("--eval", "(princ emacs-major-version)", program=program).stdout
        for program in EMACSEN
    ]
    assert "30" in versions or not shutil.which("micromamba")
