"""`inbox`: suggest headings for each captured Org entry, and refile it."""

from functools import partial

import msgspec

from orgagent.agent.runner import Outcome
from orgagent.agent.session import Session
from orgagent.change.journal import Cause
from orgagent.commands.render.inbox_result import Inbox, inbox_item
from orgagent.commands.shared.base import Selection, select
from orgagent.commands.shared.changes import carry_out
from orgagent.commands.shared.guided import GuidedPass, GuidedRequest, Section, Turn
from orgagent.commands.shared.inbox_questions import adviser_for, inbox_items, selected_captures
from orgagent.filing.advice import filing
from orgagent.text.words import counted


def inbox(session: Session, request: GuidedRequest) -> Inbox | Turn:
    """File what you have captured, with one key each."""
    today = session.now().date()
    if request.guided:
        sections = [Section("Inbox", partial(inbox_items, today))]
        guided = GuidedPass(session, "inbox", sections, partial(select, session, request))
        return guided.turn(request, resume_days=0, ending=_ending)

    selection = select(session, request)
    adviser = adviser_for(selection, today)
    rejections = () if request.again else session.journal.rejections()
    items = []
    outcome = Outcome()
    for capture in selected_captures(selection):
        advice = adviser.advise(capture)
        items.append(inbox_item(advice))
        # What to do with a duplicate is for the user to say.
        if advice.duplicate or not advice.places:
            continue
        best = advice.places[0]
        proposal = filing(capture, best.place, advice.day, best.reason)
        proposal = msgspec.structs.replace(proposal, guess=best.is_guess)
        if proposal in rejections:
            outcome.rejected += 1
        else:
            outcome.proposals.append(proposal)
    changes = carry_out(session, request, selection, outcome, Cause("inbox"))
    return Inbox(**msgspec.structs.asdict(changes), items=items)


def _ending(selection: Selection) -> str:
    if left := selected_captures(selection):
        return f"You left {counted(len(left), 'capture')} in the inbox."
    return "Nothing more waits in the inbox."
