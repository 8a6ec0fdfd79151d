"""`audit`: report what is wrong with a plan, and propose the fixes."""

from collections.abc import Sequence

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import run_skill
from orgagent.agent.session import Session
from orgagent.api import Finding, Task
from orgagent.commands.shared.changes import Changes, ModelRequest, run_by_hand
from orgagent.plan.forest import Forest


def audit(session: Session, request: ModelRequest) -> Changes:
    """Review a plan: what is blocked, overdue or untidy."""
    return run_by_hand(session, request, "audit")


def audit_findings(session: Session, forest: Forest, scope: Sequence[Task]) -> list[Finding]:
    """The findings for exactly these subtrees, where `audit` would take in their whole plans."""
    options = {"only_findings": True}
    return run_skill(session, built_in("audit"), forest, scope, options=options).findings
