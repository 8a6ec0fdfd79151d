"""Read the test cases for `eval`, and run the skill that each one tests."""

import re
from datetime import date
from pathlib import Path
from typing import Literal, NamedTuple

from orgagent.agent.catalogue import built_in
from orgagent.agent.runner import Outcome, run_skill
from orgagent.agent.session import Session
from orgagent.api import Forest, Task

Topic = Literal["verdicts", "summaries", "tell", "decompose"]
Half = Literal["held-out", "tuning", "all"]

DAY = date(2027, 1, 4)  # on which the right answers hold
_SKILLS = {"verdicts": "audit", "summaries": "compress", "tell": "tell", "decompose": "decompose"}
_OPTIONS = {"again": True, "verdicts_only": True, "using": "model"}
# A comment, so that no briefing shows it to the model.
_TOLD = re.compile(r"^# (?:@(?P<at>\S+) )?(?P<said>.+) :: (?P<expected>.+)$", re.MULTILINE)


class Case(NamedTuple):
    """A plan, and what is expected of a skill on it."""

    topic: Topic
    number: int  # in its file, from 1
    forest: Forest
    headline: Task  # its first child is the plan
    said: str = ""  # this and the rest are for `tell`
    at_point: str = ""
    expected: str = ""

    @property
    def plan(self) -> Task:
        """The only part that a skill or a model sees."""
        plan: Task = self.headline.children[0]
        return plan


def read_cases(session: Session, topic: Topic, half: Half) -> list[Case]:
    """Return one half of a file's cases, or all."""
    forest = session.read([Path(__file__).with_name(f"{topic}.org")]).forest
    cases: list[Case] = []
    for headline in forest.roots[0].children:
        if topic != "tell":
            cases.append(Case(topic, len(cases) + 1, forest, headline))
        for told in _TOLD.finditer(headline.body):
            case = Case(topic, len(cases) + 1, forest, headline)
            cases.append(
                case._replace(said=told["said"], at_point=told["at"], expected=told["expected"])
            )
    return {"tuning": cases[0::2], "held-out": cases[1::2], "all": cases}[half]


def run_case(session: Session, case: Case) -> Outcome:
    """Run the skill as its command would, and write nothing."""
    options = {**_OPTIONS, "text": case.said}
    if case.at_point:
        (task,) = [task for task in case.plan.subtree if case.at_point in task.name]
        options["at"] = f"{task.file.path}:{task.line}"
    skill = built_in(_SKILLS[case.topic])
    return run_skill(session, skill, case.forest, [case.plan], options=options)
