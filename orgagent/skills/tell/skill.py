"""The `tell` skill: turn the user's plain-language news or request into proposed plan changes.

A large language model reads the whole text at once. Without one, rules read it a statement at a
time, and put narrow questions to a small model if there is one.
"""

from collections.abc import Sequence
from dataclasses import replace

from orgagent.api import Context, OrgagentError, Output, RunOptions, Task, evidence, finding
from orgagent.api.text import listed, normalised
from orgagent.plan.inbox import is_inbox
from orgagent.plan.lookup import find_task
from orgagent.skills.tell.appointments import is_still_to_come
from orgagent.skills.tell.candidates import best_of
from orgagent.skills.tell.consequences import during_absence
from orgagent.skills.tell.instructions import Instruction, Reading, Unclear
from orgagent.skills.tell.large_model import read_whole
from orgagent.skills.tell.proposals import proposals_for
from orgagent.skills.tell.statements import Statement, Subject, split_statements

_SMALL_MODEL_LIMITS = (
    "a small model often misreads loose wording; check this, and use the words of the task's title"
)
_MOST_CHOICES = 8
_SHORTEST_PRIVATE_QUOTE = 12  # "done" is in many a private entry


class TellOptions(RunOptions, frozen=True, kw_only=True):
    """What the user said, and where."""

    text: str = ""
    within: str = ""  # the subtree that it is about
    at: str = ""  # the task at point


def run(context: Context) -> Output:
    """Propose what the text calls for, and ask about what is unclear."""
    options = context.options_as(TellOptions)
    said = split_statements(options.text)
    if not said:
        raise OrgagentError(
            "there is nothing to tell", 'say it: orgagent tell "the hall is booked"'
        )
    if not context.scope:
        return
    subject = _subject(context, options)
    readings = _read(context, subject, said)
    if not readings:
        advice = "found no change to make in that; name the task and say what became of it"
        if not context.model:
            advice += ", or name a model with --model"
        context.warnings.append(advice)
    if context.has_small_model and not _are_by_rule(readings):
        context.caution(_SMALL_MODEL_LIMITS)
    for reading in _without_repeats(readings):
        if isinstance(reading, Unclear):
            yield from _ask(context, subject, reading)
        else:
            yield from _act(context, subject, reading)


def _are_by_rule(readings: Sequence[Reading]) -> bool:
    """Whether the rules understood it all without the model."""
    return bool(readings) and all(
        isinstance(reading, Instruction) and reading.actor == "rule" for reading in readings
    )


def _without_repeats(readings: Sequence[Reading]) -> list[Reading]:
    """Keep one of the statements that ask for the same change in different words."""
    by_change: dict[Reading, Reading] = {}
    for reading in readings:
        change = reading
        if isinstance(reading, Instruction) and reading.kind != "note":
            change = replace(reading, said="", actor="rule")
        by_change.setdefault(change, reading)
    return list(by_change.values())


def _subject(context: Context, options: TellOptions) -> Subject:
    at_point = None
    tasks = list(context.tasks())
    if options.within:
        at_point = find_task(context.forest, options.within)
        tasks = list(context.forest.active(at_point))
    elif options.at:
        at_point = find_task(context.forest, options.at)
    current = [task for task in tasks if task.is_open or is_still_to_come(task, context.today)]
    return Subject(current, at_point, bool(options.within))


def _read(context: Context, subject: Subject, said: Sequence[str]) -> list[Reading]:
    """Keep from the model each statement that is about a private task, or comes from one."""
    by_rule = replace(context, model=None)
    private_text = _private_text(context)
    readings: list[Reading] = []
    public = []
    for words in said:
        statement = Statement(by_rule, subject, words)
        is_quoted = normalised(words) in private_text
        if is_quoted and len(words) >= _SHORTEST_PRIVATE_QUOTE:
            # It would be copied into another task's log.
            context.warnings.append("left out what stands in a private entry")
        elif is_quoted or (context.model and _is_about_private_task(context, statement)):
            readings += statement.read()
        else:
            public.append(words)

    if public and context.model and not context.model.is_small:
        whole = read_whole(context, subject, "\n".join(public))
        if whole is not None:
            return readings + whole
        context = by_rule
    for number, words in enumerate(public):
        context.progress(number, len(public), "statements")
        readings += Statement(context, subject, words).read()
    return readings


def _private_text(context: Context) -> str:
    view = context.public().forest
    entries = []
    for file in view.files.values():
        entries += [node.original.text for node in file.nodes if node.is_placeholder]
    return normalised(" ".join(entries).replace("\u2019", "'"))


def _is_about_private_task(context: Context, statement: Statement) -> bool:
    here = statement.subject.at_point
    tasks = [*best_of(statement.candidates), *([here] if here else [])]
    return len(context.shown(tasks)) < len(tasks)


def _act(context: Context, subject: Subject, instruction: Instruction) -> Output:
    if instruction.kind == "away":
        yield from _absence(context, subject, instruction)
        return
    if instruction.kind == "add" and not instruction.tasks:
        host = _place_for_new_task(context, subject)
        if host is None:
            yield from _ask(context, subject, Unclear(f'where does "{instruction.titles[0]}" go?'))
            return
        instruction = replace(instruction, tasks=(host,))
    yield from proposals_for(context, instruction)


def _absence(context: Context, subject: Subject, instruction: Instruction) -> Output:
    if instruction.period is None:
        yield from _ask(context, subject, Unclear("on which days are you away?"))
        return
    yield from during_absence(context, subject.tasks, instruction.period)
    first, last = instruction.period
    days = str(first) if first == last else f"{first}..{last}"
    context.warnings.append(
        f'so that plans and forecasts allow for that, add "{days}" to `days_off` in the config'
    )


def _place_for_new_task(context: Context, subject: Subject) -> Task | None:
    """Return the group at point; else an inbox; else the only project, or the only file."""
    here = subject.at_point
    if here and (subject.is_named or here.children or not here.parent):
        return here
    if here:
        return here.parent
    tops = [top for root in context.scope for top in context.forest.active_children(root)]
    for place in (*tops, *context.scope):
        name = place.name if place.level else place.file.path.stem
        if name.casefold() == "inbox":
            return place
    # Not every capture target is for tasks, so one is taken only if there is no other.
    inboxes = list(filter(is_inbox, (*tops, *context.scope)))
    if len(inboxes) == 1:
        return inboxes[0]
    if len(context.scope) > 1:
        return None
    if len(tops) == 1 and tops[0].children:
        return tops[0]
    return context.scope[0]


def _ask(context: Context, subject: Subject, unclear: Unclear) -> Output:
    """Put a question as a finding. Its evidence holds the choices, for an editor to offer."""
    choices = unclear.choices[:_MOST_CHOICES]
    message = unclear.question
    if choices:
        titles = [f'"{task.name}" ({task.file.path.name}:{task.line})' for task in unclear.choices]
        message += f" It could be {listed(titles, _MOST_CHOICES, ' or ')}."
    message += " Say more, or give --task."
    place = choices[0] if choices else subject.at_point or context.scope[0]
    proof = tuple(evidence(task, task.name) for task in choices)
    yield finding("question", place, message, evidence=proof)
