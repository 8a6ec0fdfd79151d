"""The totals of `make soak`, which fails if it has tried less than docs/safety.md says."""

from collections import Counter

import pytest

AT_LEAST = {
    "kills": 1_000,
    "racing edits": 10_000,
    "saves": 10_000,
    "operations judged by Emacs": 5_000,
}
ALSO = ("changes made meanwhile", "conflict copies", "operations applied", "operations refused")

totals = Counter()


def pytest_runtest_logreport(report):
    if report.when == "call" and report.passed:
        for name, value in report.user_properties:
            if name in AT_LEAST or name in ALSO:
                totals[name] += value


def pytest_sessionfinish(session):
    if any(totals[name] < least for name, least in AT_LEAST.items()):
        session.exitstatus = session.exitstatus or pytest.ExitCode.TESTS_FAILED


@pytest.hookimpl(wrapper=True)
def pytest_terminal_summary(terminalreporter):
    yield
    terminalreporter.section("totals of the trials that passed")
    for name in (*AT_LEAST, *ALSO):
        terminalreporter.write_line(
            f"{totals[name]:>8,} {name}"
            + (f" (at least {AT_LEAST[name]:,})" if name in AT_LEAST else "")
        )
