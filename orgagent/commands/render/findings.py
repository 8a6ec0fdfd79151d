"""Findings for a person to read: grouped by rule, and cut short when there are many."""

from collections import defaultdict
from collections.abc import Sequence

from orgagent.api import Finding
from orgagent.commands.render.display import Display
from orgagent.skills.audit.headings import HEADINGS

_MOST_SHOWN_IN_FULL = 24
_PER_RULE = 4
_MANY_RULES = 5


def show_findings(out: Display, findings: Sequence[Finding], everything: bool) -> None:
    """Write a heading for each rule, with its findings or the first few of them."""
    by_rule: dict[str, list[Finding]] = defaultdict(list)
    for finding in findings:
        by_rule[finding.rule].append(finding)
    in_full = everything or len(findings) <= _MOST_SHOWN_IN_FULL

    for rule, of_rule in by_rule.items():
        shown = of_rule if in_full else of_rule[: _limit(rule, len(by_rule))]
        count = str(len(of_rule))
        if len(shown) < len(of_rule):
            count = f"{len(shown)} of {len(of_rule):,}; --all shows the rest"
        out.line(("bold", HEADINGS.get(rule, rule)), ("dim", f" ({count})"))
        for finding in shown:
            place = out.place(finding.file, finding.line)
            out.line(place, ("cyan", finding.title), f": {finding.message}")


def _limit(rule: str, rule_count: int) -> int:
    """How many findings of this rule to show, so that all the rules fit on a screen."""
    limit = _PER_RULE
    if rule_count >= _MANY_RULES:
        limit //= 2
    if rule == "verdict":  # each of these asks for a decision
        limit *= 2
    return limit
