"""Run with `python -m pytest` in this folder. The plugin need not be installed."""

import orgagent_owners

from orgagent.testing import run_skill

PLAN = """\
* Shed
:PROPERTIES:
:OWNER: builder
:END:
** TODO Roof
* TODO Taxes
"""


def test_a_task_gets_the_owner_of_its_parent():
    result = run_skill(orgagent_owners, PLAN)
    assert [proposal.title for proposal in result.proposals] == ["Roof"]
    assert result.text.count("builder") == 2


def test_a_task_with_no_owner_is_reported():
    result = run_skill(orgagent_owners, PLAN)
    assert [(each.rule, each.title) for each in result.findings] == [("no-owner", "Taxes")]
