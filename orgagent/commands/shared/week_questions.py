"""Build the questions of the interactive weekly review, section by section."""

from collections.abc import Callable
from datetime import date, timedelta
from functools import partial

import msgspec

from orgagent.agent.session import Session
from orgagent.api import AddNote, AnyOperation, Finding, Proposal, SetDate, Task, propose, ref
from orgagent.commands.render.display import Display
from orgagent.commands.render.proposals import offer, show_offers
from orgagent.commands.render.week_result import day_text, show_loose_end
from orgagent.commands.shared.base import Selection
from orgagent.commands.shared.guided import (
    GuidedChoice,
    GuidedItem,
    GuidedQuestion,
    Section,
    item_id,
)
from orgagent.commands.shared.inbox_questions import inbox_items
from orgagent.commands.shared.review_queue import read_queue
from orgagent.commands.shared.task_choices import closing_choices, new_state
from orgagent.commands.shared.week_facts import POSTPONED, WeekFacts
from orgagent.plan.agenda_stamps import days_later, read_stamp
from orgagent.plan.calendar import days_from
from orgagent.text.days import next_monday
from orgagent.weekly.loose_ends import DateName, Slipped, Waiting

_CHASE_AGAIN_AFTER = timedelta(weeks=1)
_LONGEST_REPEAT = 11 * 366  # days; a passport is renewed every ten years


def week_sections(session: Session, since: date, again: bool) -> list[Section]:
    """The parts of a review, in the order in which they are gone through."""

    def section(title: str, items: Callable[[WeekFacts], list[GuidedItem]]) -> Section:
        def for_selection(selection: Selection) -> list[GuidedItem]:
            return items(WeekFacts(session, selection, since))

        return Section(title, for_selection)

    return [
        section("What you did", _work_done_page),
        section("What slipped", _slipped_items),
        section("What you wait for", _waiting_items),
        Section("Inbox", partial(inbox_items, session.now().date())),
        section("Decisions", partial(_decision_items, session, again)),
        section("The coming week", _load_page),
    ]


def _work_done_page(facts: WeekFacts) -> list[GuidedItem]:
    def show(out: Display) -> None:
        week = facts.empty()
        facts.add_work_done(week)
        week.show_work_done(out, everything=True)

    return [GuidedItem("work done", partial(GuidedQuestion, show))]


def _load_page(facts: WeekFacts) -> list[GuidedItem]:
    def show(out: Display) -> None:
        week = facts.empty()
        facts.add_load(week)
        facts.add_risks(week)
        week.show_load(out)

    return [GuidedItem("load", partial(GuidedQuestion, show))]


# What slipped


def _slipped_items(facts: WeekFacts) -> list[GuidedItem]:
    def question(slipped: Slipped) -> GuidedQuestion:
        show = partial(show_loose_end, task=facts.describe_slipped(slipped))
        choices = [*_date_choices(slipped, facts.today), *closing_choices(slipped.task)]
        return GuidedQuestion(show, choices, slipped.task)

    return [GuidedItem(item_id(each.task), partial(question, each)) for each in facts.slipped()]


def _date_choices(slipped: Slipped, today: date) -> list[GuidedChoice]:
    """Move or drop the dates that have passed, or else the scheduled day."""
    task = slipped.task
    dates: list[DateName] = list(slipped.missed) or ["SCHEDULED"]
    if any(_has_fixed_rounds(task, name) for name in dates):
        return _round_choices(task, dates, today)

    def new_date(key: str, label: str, day: date | None) -> GuidedChoice:
        operations = [_moved(task, name, day) for name in dates]
        names = " and ".join(name.lower() for name in dates)
        if day is None:
            reason = "it stays open"
            return GuidedChoice(
                key, label, propose("undate", task, reason, operations, actor="user")
            )
        reason = f"{names} {day_text(day)}"
        remember = {POSTPONED: str(day)}
        proposal = propose("reschedule", task, reason, operations, actor="user", remember=remember)
        return GuidedChoice(key, label, proposal)

    # A deadline moves only under a label that says so.
    what = ", deadline too" if "DEADLINE" in slipped.missed else ""
    choices = [new_date("t", f"today{what}", today)]
    due = task.day("DEADLINE")
    if due and today <= due < next_monday(today):
        if due > today:
            choices.append(new_date("w", f"{day_text(due)}, when it is due", due))
    else:
        choices.append(new_date("w", f"next week{what}", next_monday(today)))
    if not task.repeats and dates[0] in task.planning:  # a repeater goes only with its task
        choices.append(new_date("r", f"remove the date{what}", None))
    return choices


def _has_fixed_rounds(task: Task, name: DateName) -> bool:
    """Whether later rounds count from this date. With `.+` they count from when it is done."""
    text = task.planning.get(name, "")
    stamp = read_stamp(text)
    return bool(stamp and stamp.every) and ".+" not in text


def _round_choices(task: Task, dates: list[DateName], today: date) -> list[GuidedChoice]:
    """Move a routine only to one of its own rounds, since any other day would shift them all."""
    choices = []
    for key, earliest in (("t", today), ("w", next_monday(today))):
        days = {name: _first_round(task, name, earliest) for name in dates}
        first = min(days.values())
        due = days.get("DEADLINE") or task.day("DEADLINE")
        if (key == "t" and first != today) or (due and first > due):
            continue
        operations = [_moved(task, name, day) for name, day in days.items()]
        reason = " and ".join(f"{name.lower()} {day_text(day)}" for name, day in days.items())
        remember = {POSTPONED: str(first)}
        proposal = propose("reschedule", task, reason, operations, actor="user", remember=remember)
        what = ", deadline too" if "DEADLINE" in days else ""
        label = f"skip to its round on {day_text(first)}{what}"
        choices.append(GuidedChoice(key, label, proposal))
    return choices


def _first_round(task: Task, name: DateName, earliest: date) -> date:
    """The first day from `earliest` on that a date repeats on, or `earliest` if there is none."""
    stamp = read_stamp(task.planning.get(name))
    if not (stamp and _has_fixed_rounds(task, name)):
        return earliest
    days = days_from(earliest, days_later(earliest, _LONGEST_REPEAT))
    return next(filter(stamp.falls_on, days), earliest)


def _moved(task: Task, name: DateName, day: date | None) -> SetDate:
    """Put a date off. A time slot holds only for its day; deadlines and routines keep theirs."""
    return SetDate(ref(task), name, day, all_day=name == "SCHEDULED" and not task.repeats)


# What you wait for


def _waiting_items(facts: WeekFacts) -> list[GuidedItem]:
    def question(waiting: Waiting) -> GuidedQuestion:
        task = waiting.task
        show = partial(show_loose_end, task=facts.describe_waiting(waiting))
        choices = [_chased(task, facts.today), new_state(task, "o", "open again", "open")]
        return GuidedQuestion(show, [*choices, *closing_choices(task)], task)

    return [GuidedItem(item_id(each.task), partial(question, each)) for each in facts.waiting()]


def _chased(task: Task, today: date) -> GuidedChoice:
    """Log that the user has asked about it, and bring it up again in a week, or when it is due."""
    day = today + _CHASE_AGAIN_AFTER
    due = task.day("DEADLINE")
    if due and today < due < day:
        day = due
    operations: list[AnyOperation] = [AddNote(ref(task), f"Chased on {today}.")]
    reason = "noted in its log"
    if not task.repeats:
        operations.append(_moved(task, "SCHEDULED", day))
        reason = f"again on {day_text(day)}"
    proposal = propose("chase", task, reason, operations, actor="user")
    return GuidedChoice("c", "chased it", proposal)


# Decisions


def _decision_items(session: Session, again: bool, facts: WeekFacts) -> list[GuidedItem]:
    """The proposals that wait for review and those of the audit, then its other findings."""
    outcome = facts.decisions(again)
    proposals = [
        msgspec.structs.replace(item.proposal, line=item.shown.line)
        for item in read_queue(session).items.values()
    ]
    items = {}
    for proposal in (*proposals, *outcome.proposals):
        if task := facts.selected_task(proposal.task.file, proposal.line):
            items[proposal.key] = GuidedItem(
                proposal.key, partial(_proposal_question, task, proposal)
            )

    # A finding that comes with a proposal is decided with it.
    decided = {
        (proposal.task.file, proposal.line)
        for proposal in (*proposals, *outcome.proposals, *outcome.rejected_proposals)
    }
    for finding in outcome.findings:
        task = facts.selected_task(finding.file, finding.line)
        if task and (finding.file, finding.line) not in decided:
            question = partial(_finding_question, task, finding)
            items.setdefault(item_id(task), GuidedItem(item_id(task), question))
    return list(items.values())


def _proposal_question(task: Task, proposal: Proposal) -> GuidedQuestion:
    show = partial(show_offers, offers=[offer(proposal)], everything=True)
    choices = [
        GuidedChoice("y", "accept", proposal),
        GuidedChoice("n", "reject", proposal, rejects=True),
    ]
    return GuidedQuestion(show, choices, task)


def _finding_question(task: Task, finding: Finding) -> GuidedQuestion:
    def show(out: Display) -> None:
        place = out.place(finding.file, finding.line)
        out.line(place, ("cyan", finding.title), f": {finding.message}")

    return GuidedQuestion(show, closing_choices(task), task)
