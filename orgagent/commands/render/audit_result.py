"""Show the result of `audit` on one screen: what the user must decide, and the plan's state."""

from collections import defaultdict
from collections.abc import Sequence

from orgagent.api import Finding
from orgagent.commands.render.actions import action_phrase
from orgagent.commands.render.display import Display
from orgagent.commands.render.proposals import Offer
from orgagent.skills.audit.headings import GUESSED, HEADINGS
from orgagent.text.words import counted

_MOST_ITEMS = 7
_MOST_LINES = 30
_SHOWN_OF_MANY = 2
_SHOWN_OF_FEW = 3
_SHOWN_SINGLY = 6  # of the rules whose findings are not alike
_UNLIKE = ("verdict", "plan-review", "common-cause", "option", "drift", "goal-moved")
_TITLE_LENGTH = 60
_PROGRESS = "since-last-audit"
# What accepting does, where the audit can be more exact than `action_phrase`. `{}` is the task.
_ACCEPTING = {
    "prune": "cancel {}",
    "depend": "add the dependency to {}",
    "chase": "chase {} today",
    "schedule": "schedule {} for today",
    "split": "split {} into steps",
    "mark": "add the keywords",
    "add": "add the task",
}

_OffersByPlace = dict[tuple[str, int], list[Offer]]


def needs_decision(finding: Finding) -> bool:
    """Whether a finding asks something of the owner. A wait that is going well does not."""
    return not finding.minor and finding.rule != _PROGRESS and finding.verdict != "wait"


def show_decisions(out: Display, findings: Sequence[Finding], offers: Sequence[Offer]) -> None:
    """Write the most pressing kinds of finding, each with what is proposed, and count the rest."""
    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in filter(needs_decision, findings):
        by_rule[finding.rule].append(finding)
    proposed_at = _by_place(offers)
    start = len(out.rows)
    unshown = [finding for finding in findings if finding.minor]
    for number, (rule, alike) in enumerate(by_rule.items()):
        if number >= _MOST_ITEMS or len(out.rows) - start > _MOST_LINES:
            unshown += alike
        else:
            _show_item(out, rule, alike, proposed_at)
    out.gap()
    if unshown:
        opening = "Also" if by_rule else "Only minor findings"
        out.line(("dim", f"{opening}: {_counts(unshown)}. --all shows them."))
    for finding in findings:
        if finding.rule == _PROGRESS:
            out.line(out.place(finding.file, finding.line), finding.message)


def _by_place(offers: Sequence[Offer]) -> _OffersByPlace:
    """What is proposed for each headline. A bulk proposal cites all of its tasks."""
    proposed_at: _OffersByPlace = defaultdict(list)
    for offer in offers:
        if offer.safe:
            continue
        places = {(offer.file, offer.line)}
        if offer.guess and offer.actor == "rule":
            places.update((cited.file, cited.line) for cited in offer.evidence)
        for place in places:
            proposed_at[place].append(offer)
    return proposed_at


def _show_item(out: Display, rule: str, alike: list[Finding], proposed_at: _OffersByPlace) -> None:
    most = _SHOWN_SINGLY if rule in _UNLIKE else _SHOWN_OF_FEW
    shown = alike
    if len(alike) > most:
        shown = alike[: most if rule in _UNLIKE else _SHOWN_OF_MANY]
    count = f"{len(alike):,}"
    if len(shown) < len(alike):
        count = f"{len(shown)} of {count}; --all shows the rest"
    out.line(("bold", HEADINGS.get(rule, rule)), ("dim", f" ({count})"))
    for finding in shown:
        title = finding.title
        if len(title) > _TITLE_LENGTH:
            title = title[: _TITLE_LENGTH - 3].rstrip() + "..."
        place = out.place(finding.file, finding.line)
        out.line(place, ("cyan", title), f": {finding.message}", ("dim", _other_line(finding)))
        if rule == "plan-review" and finding.evidence[0].text.rstrip(".") not in finding.message:
            out.line("    ", ("dim", f'the plan says "{finding.evidence[0].text}"'))
    if proposed := _proposed(alike, proposed_at):
        out.line("    ", ("green", f"Proposed: {proposed}"))


def _other_line(finding: Finding) -> str:
    """Where the task that it repeats is, since their titles may be the same."""
    if finding.rule != "duplicate":
        return ""
    return f" (line {finding.evidence[0].line})"


def _proposed(alike: list[Finding], proposed_at: _OffersByPlace) -> str:
    """Say what accepting would do to these findings' tasks."""
    counts: dict[str, int] = defaultdict(int)
    places = dict.fromkeys((finding.file, finding.line) for finding in alike)
    for place in places:
        offers = [offer for offer in proposed_at.get(place, ()) if _answers(offer, alike[0].rule)]
        for action in dict.fromkeys(offer.action for offer in offers):
            counts[action] += 1
    phrases = []
    for action, count in counts.items():
        which = "it" if len(places) == 1 else counted(count, "task")
        phrases.append(_ACCEPTING.get(action, action_phrase(action, "{}")).format(which))
    return "; ".join(phrases)


def _answers(offer: Offer, rule: str) -> bool:
    """A task may have several findings. Whether a proposal for it belongs to this rule's."""
    if not offer.guess or offer.action == "retry":
        return rule in ("verdict", "dead-branch")
    if offer.actor == "model":
        return rule == "plan-review"
    if offer.action == "schedule":
        return rule == "overdue"
    return rule != "plan-review" and (rule in GUESSED or rule in ("no-tasks", "dead-branch"))


def _counts(findings: Sequence[Finding]) -> str:
    counts: dict[str, int] = defaultdict(int)
    for finding in findings:
        counts[HEADINGS.get(finding.rule, finding.rule)] += 1
    return ", ".join(f"{name[0].lower()}{name[1:]} ({count:,})" for name, count in counts.items())
