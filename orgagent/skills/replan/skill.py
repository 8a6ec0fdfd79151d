"""Revise one branch after a failure or a change, keeping its finished work."""

from orgagent.api import AddNote, Context, Output, Task, finding, propose, ref
from orgagent.htn import records
from orgagent.skills.audit.failed_methods import method_findings
from orgagent.skills.replan.without_model import Repair
from orgagent.skills.shared.revision import ReplanOptions, last_failure, revise


def run(context: Context) -> Output:
    """Replan the tasks that have just failed, or those that the user named."""
    if context.events:
        tasks = [event.task for event in context.events]
    else:
        tasks = [root for root in context.scope if root.level]
    for task in tasks:
        yield from _replan(context, task)


def _replan(context: Context, task: Task) -> Output:
    """Try the rules, then the model. If neither has a way, keep the reason in the task's log."""
    repair = Repair(context, task)
    by_rule = repair.proposal()
    yield from method_findings(context, [records.outermost_goal(task) or task])
    if by_rule:
        yield by_rule
        return
    yield from repair.findings
    if repair.stopped:
        return

    because = context.options_as(ReplanOptions).because
    if by_model := revise(context, task, because):
        yield by_model
        return
    if context.events:
        return

    if context.model:
        yield finding("not-replanned", task, "the model gave no usable revision")
    else:
        yield finding("not-replanned", task, "name a model with --model to revise it")
    because = because or last_failure(task)
    if because and because not in " ".join(task.text.split()):
        note = AddNote(ref(task), f"Needs a new plan: {because}")
        yield propose("note", task, "the reason is kept", [note])
