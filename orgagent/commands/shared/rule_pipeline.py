"""Run several of `tidy`'s rules (clean-up operations) in a row, to make one change.

Nothing is written between two rules, yet a sort must see what a refile has moved. So before each
rule, the proposals so far go through the gate (the safety checks on each change), and the rule
reads the gate's copy of the files. Each rule's proposals carry a stage number, by which the gate
later repeats that order.
"""

from collections.abc import Callable
from pathlib import Path

import msgspec

from orgagent.agent.runner import Outcome, new_context
from orgagent.agent.session import Session
from orgagent.api import Context, Finding, Output, Task
from orgagent.commands.shared.base import Selection

TidyRule = Callable[[Context, list[Task]], Output]

# A repeated rule repeats its findings. Looking through all of them would take quadratic time.
_FINDINGS_COMPARED = 50


class RulePipeline:
    """Collects the proposals of a series of rules in `outcome`."""

    def __init__(self, session: Session, selection: Selection) -> None:
        self.session = session
        self.selection = selection  # the files as they are
        self.outcome = Outcome()
        self.refused: list[str] = []  # the gate's reasons for the proposals that it dropped
        self._forest = selection.forest  # the files as the screened proposals would leave them
        self._scope_keys = {root.file.path: root.key for root in selection.scope}
        self._stage = 0
        self._screened = 0  # how many of the outcome's proposals have passed the gate

    def add_files(self, paths: list[Path]) -> None:
        """Let the rules move tasks into these files, which need not exist yet."""
        new_paths = [path for path in paths if path not in self._forest.files]
        files = list(self.session.read(new_paths).forest.files.values())
        self._forest = self._forest.with_more(files)
        self.selection = self.selection._replace(
            roots=[*self.selection.roots, *new_paths],
            forest=self.selection.forest.with_more(files),
        )

    def context(self) -> Context:
        """What the next rule is given: the files as the earlier rules would leave them."""
        self._screen_new_proposals()
        scope = []
        for path, key in self._scope_keys.items():
            # An earlier rule may have moved the --task out of its file.
            if root := self._forest.files[path].keyed(key):
                scope.append(root)
        return new_context(self.session, self._forest, scope)

    def run(self, rule: TidyRule) -> bool:
        """Run a rule on the selected tasks, and say whether it proposed anything."""
        context = self.context()
        tasks = list(filter(self._is_selected, context.tasks()))
        self._stage += 1
        for item in rule(context, tasks):
            if not isinstance(item, Finding):
                staged = msgspec.structs.replace(item, stage=self._stage, skill="tidy")
                self.outcome.proposals.append(staged)
            elif item not in self.outcome.findings[-_FINDINGS_COMPARED:]:
                self.outcome.findings.append(item)
        return len(self.outcome.proposals) > self._screened

    def _is_selected(self, task: Task) -> bool:
        if task.is_protected:
            return False
        matches = self.selection.matches
        return matches is None or (task.level > 0 and matches(task))

    def _screen_new_proposals(self) -> None:
        proposals = self.outcome.proposals
        new = proposals[self._screened :]
        if not new:
            return
        screened = self.session.screen(self._forest, new)
        proposals[self._screened :] = screened.passed
        self._screened = len(proposals)
        self._forest = self._forest.with_files(revision.after for revision in screened.revisions)
        known = set(self.refused)
        for _, error in screened.refused:
            if str(error) not in known:
                self.refused.append(str(error))
