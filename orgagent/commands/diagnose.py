"""`diagnose`: find the tasks that could have caused failures, and which check to run first.

A check is a command that verifies a task's result. Run before a repair to tell the possible causes
apart, it is called a probe. `--help` loads every command, so the diagnosis and work packages are
imported only where they are used.
"""

import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple

import msgspec

from orgagent.agent.session import Session
from orgagent.commands.render.display import Display
from orgagent.commands.shared.base import Named, Result, flag, naming, select, task_flag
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
    from orgagent.diagnosis.suspects import FailureCase

_EXPLANATIONS_SHOWN = 8
_MOST_PROBES = 50
_UNMEASURED_SECONDS = 1.0  # what a check is taken to cost if nothing is known of it


class DiagnoseRequest(Binding, frozen=True, kw_only=True):
    """The flags of `diagnose`."""

    probe: Annotated[
        bool, flag("Run read-only checks, cheapest first, until none can tell more.")
    ] = False
    passed: Annotated[tuple[str, ...], task_flag("This task's check has just passed.")] = ()
    failed: Annotated[tuple[str, ...], task_flag("This task's check has just failed.")] = ()
    max_faults: Annotated[
        Positive, flag("The most faults at once in one case; four by default.", "N")
    ] = 4
    limit: Annotated[Positive, flag("The most explanations of one case; 200 by default.", "N")] = (
        200
    )
    all: Annotated[bool, flag("Show every explanation.")] = False


class Probe(Named):
    """The task whose checks are best run next."""

    checks: list[str]
    bound: bool  # whether each of them has a command here
    seconds: float | None
    rules_out: int  # the explanations that fall if it passes

    def describe_cost(self) -> str:
        if not self.bound:
            return "not bound here"
        return f"about {self.seconds:.2g} s" if self.seconds else "bound"


class Observation(Named):
    """The result of a probe that was run."""

    passed: bool


class Explained(msgspec.Struct):
    """Failures that share suspects, and the sets of faulty tasks that would explain them."""

    failures: list[Named]
    diagnoses: list[list[Named]]
    cut_short: str | None
    probe: Probe | None

    def show(self, out: Display, everything: bool) -> None:
        out.gap()
        for task in self.failures:
            out.line(out.place(task.file, task.line), ("red", "failed"), f' "{task.title}"')
        shown = self.diagnoses if everything else self.diagnoses[:_EXPLANATIONS_SHOWN]
        for number, tasks in enumerate(shown, 1):
            label = f"explanation {number}"
            for task in tasks:
                out.line(out.place(task.file, task.line), ("bold", label), f' "{task.title}"')
                label = "  together with"
        if hidden := len(self.diagnoses) - len(shown):
            out.line(("dim", f"and {hidden:,} more: --all shows them"))
        if self.cut_short:
            text = f"Cut short: {self.cut_short}. --limit and --max-faults look further."
            out.line(("yellow", text))
        if self.probe:
            self._show_probe(out, self.probe)
        elif len(self.diagnoses) > 1:
            out.line(("dim", "No read-only check tells them apart. A VERIFY on one of them would."))

    def _show_probe(self, out: Display, probe: Probe) -> None:
        explanations = counted(len(self.diagnoses), "explanation")
        text = f' {", ".join(probe.checks)} of "{probe.title}" ({probe.describe_cost()})'
        text += f": a pass rules out {probe.rules_out} of {explanations}"
        out.line(out.place(probe.file, probe.line), ("cyan", "check first"), text)


class Diagnosis(Result):
    """The explanations of all failures, after any probes."""

    cases: list[Explained]
    probed: list[Observation]
    not_faults: list[Named]  # the failures that a missing binding or permission explains

    def show(self, out: Display, request: Any) -> None:
        for seen in self.probed:
            verdict = ("green", "check passed") if seen.passed else ("red", "check failed")
            out.line(out.place(seen.file, seen.line), verdict, f' "{seen.title}"')
        for case in self.cases:
            case.show(out, request.all)
        out.gap()
        for task in self.not_faults:
            text = f' "{task.title}": it lacks a binding or permission'
            out.line(out.place(task.file, task.line), "no fault", text)
        if not self.cases:
            out.line("There is no failure to explain.")
        elif any(case.probe for case in self.cases):
            out.line(
                "--probe runs the checks; --passed REF and --failed REF take results from you."
            )


def diagnose(session: Session, request: DiagnoseRequest) -> Diagnosis:
    """Find the tasks that would explain the failures."""
    from orgagent.diagnosis import suspects
    from orgagent.work.steps import active_tasks

    selection = select(session, request)
    forest = selection.forest
    prober = _Prober(session, forest, request.settings())
    failing = suspects.failing(active_tasks(forest, selection.scope))
    excused = list(filter(suspects.is_excused, failing))
    failed = [task for task in failing if task not in excused]
    for name in (*request.passed, *request.failed):
        prober.results[find_task(forest, name)] = name in request.passed
    while True:
        cases = suspects.diagnose(
            forest,
            failed,
            fresh=prober.results,
            trust_old=not request.probe,
            most_faults=request.max_faults,
            most=request.limit,
        )
        if not request.probe or not prober.run_next(cases):
            break
    return Diagnosis(
        cases=[_explained(case, prober.best_for(case)) for case in cases],
        probed=prober.observations,
        not_faults=_named(excused),
        warnings=selection.warnings + prober.warnings,
    )


class _ProbeCandidate(NamedTuple):
    task: Task
    probe: Probe
    seconds: float  # with a guess for each check that was never timed
    imbalance: int  # 0 if a pass rules out just half of the explanations

    def rank(self) -> tuple[bool, int, int]:
        """Bound checks first, then the cheapest to a tenth of a second, then the most even."""
        return not self.probe.bound, math.ceil(self.seconds * 10), self.imbalance


class _Prober:
    """Chooses and runs probes, and keeps their results."""

    def __init__(self, session: Session, forest: Forest, settings: WorkSettings) -> None:
        from orgagent.work.ledger import Ledger

        self.results: dict[Task, bool] = {}  # whether each task's check has just passed
        self.observations: list[Observation] = []
        self.warnings: list[str] = []
        self._session = session
        self._settings = settings
        self._view = public_view(forest)  # a check is told its task's title
        self._measured_seconds = Ledger(session.journal).check_seconds()
        self._inconclusive: set[Task] = set()

    def best_for(self, case: "FailureCase") -> _ProbeCandidate | None:
        """The read-only check that is best run next in one case, if any would help."""
        candidates = [self._candidate(case, task) for task in case.probes if self._may_probe(task)]
        return min(candidates, key=_ProbeCandidate.rank, default=None)

    def run_next(self, cases: Iterable["FailureCase"]) -> bool:
        """Run the best probe of the first case that has a bound one, and say if there was any."""
        if len(self.observations) == _MOST_PROBES:
            return False
        for case in cases:
            best = self.best_for(case)
            if best and best.probe.bound:
                self._run(best.task)
                return True
        return False

    def _may_probe(self, task: Task) -> bool:
        if self._view.own(task).is_placeholder or task in self._inconclusive:
            return False
        checks = map(self._settings.check, checks_of(task))
        return all(check.read_only for check in checks if check)

    def _candidate(self, case: "FailureCase", task: Task) -> _ProbeCandidate:
        names = list(dict.fromkeys(checks_of(task)))
        costs = [self._known_seconds(name) for name in names]
        seconds = sum(cost or _UNMEASURED_SECONDS for cost in costs)
        probe = Probe(
            *naming(task),
            checks=names,
            bound=all(map(self._settings.check, names)),
            seconds=seconds if all(costs) else None,
            rules_out=case.probes[task],
        )
        imbalance = abs(2 * probe.rules_out - len(case.diagnoses))
        return _ProbeCandidate(task, probe, seconds, imbalance)

    def _known_seconds(self, name: str) -> float | None:
        """How long a check takes, by its binding or else by its last run."""
        check = self._settings.check(name)
        if check and check.seconds:
            return check.seconds
        return self._measured_seconds.get(name)

    def _run(self, task: Task) -> None:
        from orgagent.work.jobs import run_checks, task_variables

        public = self._view.own(task)
        self._session.progress(f"checking {public.name}")
        results = run_checks(
            checks_of(public), task_variables(public), self._settings, stop=self._session.cancelled
        )
        last = list(results.values())[-1]
        if last.could_not_run or last.ending != "exit":
            self._inconclusive.add(task)
            place = f"{task.file.path}:{task.line}"
            self.warnings.append(f'{place}: the check of "{task.name}" gave no verdict')
        else:
            self.results[task] = last.succeeded
            self.observations.append(Observation(*naming(task), passed=last.succeeded))


def _explained(case: "FailureCase", best: _ProbeCandidate | None) -> Explained:
    return Explained(
        failures=_named(case.conflicts),
        diagnoses=list(map(_named, case.diagnoses)),
        cut_short=case.cut_short,
        probe=best.probe if best else None,
    )


def _named(tasks: Iterable[Task]) -> list[Named]:
    return [Named(*naming(task)) for task in tasks]
