"""`diagnose`: what would explain the failures, and which check to run before any repair."""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, Result, flag, naming, select
from orgagent.commands.shared.work_flags import Binding
from orgagent.plan.forest import Forest
from orgagent.plan.lookup import find_task
from orgagent.plan.public_view import public_view
from orgagent.plan.task import Task
from orgagent.plan.verification import checks_of
from orgagent.text.words import counted
from orgagent.workspace.config import Positive
from orgagent.workspace.work_settings import WorkSettings

if TYPE_CHECKING:
    from orgagent.diagnosis.suspects import Case

_SHOWN = 8
_MOST_PROBES = 50
_UNMEASURED = 1.0  # seconds


class Probe(Named):
    checks: list[str]
    bound: bool
    seconds: float | None
    rules_out: int  # the explanations that fall if it passes


class Observation(Named):
    passed: bool


class Explained(msgspec.Struct):
    failures: list[Named]
    diagnoses: list[list[Named]]
    cut_short: str | None
    probe: Probe | None

    def show(self, out: Display, everything: bool) -> None:
        out.gap()
        for task in self.failures:
            out.line(out.place(task.file, task.line), ("red", "failed"), f' "{task.title}"')
        for number, tasks in enumerate(
            self.diagnoses if everything else self.diagnoses[:_SHOWN], 1
        ):
            for task in tasks:
                label = f"explanation {number}" if task is tasks[0] else "  together with"
                out.line(out.place(task.file, task.line), ("bold", label), f' "{task.title}"')
        if not everything and len(self.diagnoses) > _SHOWN:
            out.line(("dim", f"and {len(self.diagnoses) - _SHOWN:,} more: --all shows them"))
        if self.cut_short:
            out.line(
                ("yellow", f"Cut short: {self.cut_short}. --limit and --max-faults look further.")
            )
        if probe := self.probe:
            cost = (
                "not bound here"
                if not probe.bound
                else f"about {probe.seconds:.2g} s"
                if probe.seconds
                else "bound"
            )
            effect = f"a pass rules out {probe.rules_out} of {counted(len(self.diagnoses), 'explanation')}"
            what = f' {", ".join(probe.checks)} of "{probe.title}" ({cost}): {effect}'
            out.line(out.place(probe.file, probe.line), ("cyan", "check first"), what)
        elif len(self.diagnoses) > 1:
            out.line(("dim", "No read-only check tells them apart. A VERIFY on one of them would."))


class Diagnosis(Result):
    cases: list[Explained]
    probed: list[Observation]
    not_faults: list[Named]

    def show(self, out: Display, request: Any) -> None:
        for seen in self.probed:
            verdict = ("green", "check passed") if seen.passed else ("red", "check failed")
            out.line(out.place(seen.file, seen.line), verdict, f' "{seen.title}"')
        for case in self.cases:
            case.show(out, request.all)
        out.gap()
        for task in self.not_faults:
            out.line(
                out.place(task.file, task.line),
                "no fault",
                f' "{task.title}": it lacks a binding or permission',
            )
        if not self.cases:
            out.line("There is no failure to explain.")
        elif any(case.probe for case in self.cases):
            out.line(
                "--probe runs the checks; --passed REF and --failed REF take results from you."
            )


class DiagnoseRequest(Binding, frozen=True, kw_only=True):
    probe: Annotated[
        bool, flag("Run read-only checks, cheapest first, until none can tell more.")
    ] = False
    passed: Annotated[tuple[str, ...], flag("This task's check has just passed.", "REF")] = ()
    failed: Annotated[tuple[str, ...], flag("This task's check has just failed.", "REF")] = ()
    max_faults: Annotated[
        Positive, flag("The most faults at once in one case; four by default.", "N")
    ] = 4
    limit: Annotated[Positive, flag("The most explanations of one case; 200 by default.", "N")] = (
        200
    )
    all: Annotated[bool, flag("Show every explanation.")] = False


def diagnose(session: Session, request: DiagnoseRequest) -> Diagnosis:
    """Find the tasks that would explain the failures."""
    from orgagent.diagnosis import suspects
    from orgagent.work.ledger import Ledger

    selection, settings = select(session, request), request.settings()
    forest, measured = selection.forest, Ledger(session.journal).check_seconds()
    tasks = [task for top in selection.scope for task in forest.active(top)]
    failing = suspects.failing(tasks)
    failed = [task for task in failing if not suspects.is_excused(task)]
    fresh = {
        find_task(forest, name): name in request.passed
        for name in (*request.passed, *request.failed)
    }
    view = public_view(forest)  # a check is told its task's title
    probed: list[Observation] = []
    useless: set[Task] = set()
    while True:
        cases = suspects.diagnose(
            forest, failed, fresh, not request.probe, request.max_faults, request.limit
        )
        probes = [_cheapest(view, case, settings, measured, useless) for case in cases]
        chosen = next((task for task, probe in filter(None, probes) if probe.bound), None)
        if not (request.probe and chosen) or len(probed) == _MOST_PROBES:
            break
        if (passed := _run(session, view.own(chosen), settings)) is None:
            useless.add(chosen)
            selection.warnings.append(
                f'{chosen.file.path}:{chosen.line}: the check of "{chosen.name}" gave no verdict'
            )
        else:
            fresh[chosen] = passed
            probed.append(Observation(*naming(chosen), passed))
    explained = [
        Explained(
            _named(case.conflicts),
            list(map(_named, case.diagnoses)),
            case.cut_short,
            probe and probe[1],
        )
        for case, probe in zip(cases, probes, strict=True)
    ]
    excused = _named(task for task in failing if task not in failed)
    return Diagnosis(
        cases=explained, probed=probed, not_faults=excused, warnings=selection.warnings
    )


def _cheapest(
    view: Forest,
    case: "Case",
    settings: WorkSettings,
    measured: dict[str, float],
    useless: set[Task],
) -> tuple[Task, Probe] | None:
    """Of equally cheap checks, the one that splits the explanations most evenly."""
    offers = []
    for task, count in case.probes.items():
        checks = {name: settings.check(name) for name in checks_of(task)}
        if view.own(task).is_placeholder or task in useless:
            continue
        if any(check and not check.read_only for check in checks.values()):
            continue
        costs = [(check and check.seconds) or measured.get(name) for name, check in checks.items()]
        seconds = sum(cost or _UNMEASURED for cost in costs)
        probe = Probe(
            *naming(task),
            list(checks),
            all(checks.values()),
            seconds if all(costs) else None,
            count,
        )
        offers.append(
            (
                (not probe.bound, math.ceil(seconds * 10), abs(2 * count - len(case.diagnoses))),
                task,
                probe,
            )
        )
    return min(offers, key=lambda offer: offer[0])[1:] if offers else None


def _run(session: Session, task: Task, settings: WorkSettings) -> bool | None:
    from orgagent.work.jobs import run_checks, variables

    session.progress(f"checking {task.name}")
    last = [*run_checks(checks_of(task), variables(task), settings, session.cancelled).values()][-1]
    return None if last.could_not_run or last.ending != "exit" else last.succeeded


def _named(tasks: Iterable[Task]) -> list[Named]:
    return [Named(*naming(task)) for task in tasks]
