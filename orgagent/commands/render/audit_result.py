"""The audit for a person: one screen of things to decide, and how the plan stands."""

from collections import defaultdict
from collections.abc import Sequence

from orgagent.api import Finding
from orgagent.commands.render.display import Display
from orgagent.commands.render.proposals import Offer
from orgagent.skills.audit.headings import HEADINGS
from orgagent.text.words import counted

_MOST_ITEMS = 7
_MOST_LINES = 30
_SHOWN_OF_MANY = 2
_SHOWN_OF_FEW = 3
_SHOWN_SINGLY = 6  # of the rules whose findings are not alike
_UNLIKE = ("verdict", "plan-review", "common-cause", "option", "drift", "goal-moved")
_TITLE_LENGTH = 60
# These ask for no decision, and are only counted.
_MINOR = ("wrong-cookie", "hand-counted", "stale-summary", "running-clock")
_PROGRESS = "since-last-audit"
# What accepting a proposal does. `{}` is "it", or their number.
_ACCEPTING = {
    "close": "mark {} done",
    "reopen": "reopen {}",
    "cancel": "cancel {}",
    "prune": "cancel {}",
    "merge": "merge {} into the other",
    "depend": "add the dependency to {}",
    "hold": "mark {} as blocked",
    "release": "note on {} that the wait is over",
    "chase": "chase {} today",
    "park": "park {}",
    "clarify": "give {} a first step",
    "split": "split {} into steps",
    "mark": "add the keywords",
    "add": "add the task",
}


def needs_decision(finding: Finding) -> bool:
    """Whether a finding asks something of the owner. A wait that is going well does not."""
    return finding.rule not in (*_MINOR, _PROGRESS) and finding.verdict != "wait"


def show_decisions(out: Display, findings: Sequence[Finding], offers: Sequence[Offer]) -> None:
    """Write the most pressing kinds of finding, each with what is proposed, and count the rest."""
    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in filter(needs_decision, findings):
        by_rule[finding.rule].append(finding)
    actions = _actions_by_place(offers)
    start = len(out.rows)
    unshown = [finding for finding in findings if finding.rule in _MINOR]
    for number, (rule, alike) in enumerate(by_rule.items()):
        if number >= _MOST_ITEMS or len(out.rows) - start > _MOST_LINES:
            unshown += alike
        else:
            _show_item(out, rule, alike, actions)
    out.gap()
    if unshown:
        out.line(("dim", f"Also: {_counts(unshown)}. --all lists everything."))
    for finding in findings:
        if finding.rule == _PROGRESS:
            out.line(out.place(finding.file, finding.line), finding.message)


def _actions_by_place(offers: Sequence[Offer]) -> dict[tuple[str, int], list[str]]:
    """What is proposed for each headline. A bulk proposal cites all of its tasks."""
    actions: dict[tuple[str, int], list[str]] = defaultdict(list)
    for offer in offers:
        if offer.safe:
            continue
        places = {(offer.file, offer.line)}
        if offer.guess and offer.actor == "rule":
            places.update((cited.file, cited.line) for cited in offer.evidence)
        for place in places:
            actions[place].append(offer.action)
    return actions


def _show_item(
    out: Display, rule: str, alike: list[Finding], actions: dict[tuple[str, int], list[str]]
) -> None:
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
        out.line(out.place(finding.file, finding.line), ("cyan", title), f": {finding.message}")
        if rule == "plan-review":
            out.line("    ", ("dim", f'the plan says "{finding.evidence[0].text}"'))
    if proposed := _proposed(alike, actions):
        out.line("    ", ("green", f"Proposed: {proposed}"))


def _proposed(alike: list[Finding], actions: dict[tuple[str, int], list[str]]) -> str:
    """Say what accepting would do to these findings' tasks."""
    counts: dict[str, int] = defaultdict(int)
    for place in dict.fromkeys((finding.file, finding.line) for finding in alike):
        for action in actions.get(place, ()):
            counts[action] += 1
    phrases = []
    for action, count in counts.items():
        which = "it" if len(alike) == 1 else counted(count, "task")
        phrases.append(_ACCEPTING.get(action, action + " {}").format(which))
    return "; ".join(phrases)


def _counts(findings: Sequence[Finding]) -> str:
    counts: dict[str, int] = defaultdict(int)
    for finding in findings:
        counts[HEADINGS.get(finding.rule, finding.rule)] += 1
    return ", ".join(f"{name[0].lower()}{name[1:]} ({count:,})" for name, count in counts.items())
