"""A slow regexp is stopped and named, wherever it stands, and all else goes on.

Left to run, each search here would take years, so these tests end only if the limit holds.
"""

import pytest

from orgagent.org.regexp import Regexp, SlowRegexp, compile_regexp
from tests.plan.test_dependencies import entry, findings, ready
from tests.support import CASES, replace

SLOW = r"^\(a\|aa\)+$"
TEXT = "a" * 90 + "b"
KNOWN_PART = r"\(\w+ ?\)+"


def slow_blocker(suffix=""):
    return 'ids("long") matches?("ITEM={{{}}}")'.format(SLOW.replace("\\", "\\\\") + suffix)


def slow_plan(blockers):
    waiting = "".join(entry("* TODO Send", BLOCKER=blocker) for blocker in blockers)
    return entry(f"* TODO {TEXT}", ID="long") + waiting


def test_the_known_case(cli):
    plan = CASES / "harm/slow-pattern.org"
    result = cli.json("next", plan)
    assert result["tasks"][0]["title"].startswith("Write the long report")
    assert KNOWN_PART in result["warnings"][0]
    assert KNOWN_PART in findings(cli, plan, "slow-pattern")[0]


@pytest.mark.parametrize("is_distinct", [False, True])
def test_slow_blockers_are_limited_together(cli, write, is_distinct):
    suffixes = [rf"\\|z{number}" if is_distinct else "" for number in range(200)]
    plan = write(slow_plan(map(slow_blocker, suffixes)))
    result = cli.json("next", plan)
    assert [task["title"] for task in result["tasks"]] == [TEXT]
    assert SLOW[:-1] in result["warnings"][0]
    reported = findings(cli, plan, "slow-pattern")
    assert len(reported) == (200 if is_distinct else 1)
    assert not findings(cli, plan, "unknown-dependency")


def test_a_slow_blocker_outside_the_audited_plan_is_a_warning(cli, write):
    plan = write(slow_plan([slow_blocker()]) + "* Move house :plan:\n** TODO Pack\n")
    result = cli.json("audit", plan, "--task", "Move house")
    assert not result["findings"]
    (warning,) = result["warnings"]
    assert SLOW in warning


def test_many_searches_that_each_end_are_limited_in_total():
    regexp = Regexp(SLOW, in_tags=False)
    with pytest.raises(SlowRegexp):
        for _ in range(100_000):
            regexp.search("a" * 16 + "b")
    ordinary = compile_regexp(r"^\(call\|mail\) .*boss")
    assert all(ordinary.search(f"Call {number} bosses") for number in range(100_000))


def test_in_a_match_and_in_a_tag_group(cli, write):
    plan = write(f"#+TAGS: [ many : {{{SLOW}}} ]\n* TODO {TEXT} :{TEXT}:\n")
    for match in (f"ITEM={{{SLOW}}}", f"{{{SLOW}}}", "many"):
        assert f"{{{SLOW}}} takes too long" in cli("next", plan, "--match", match, code=2).err
    assert ready(cli, plan) == [TEXT]


def test_in_task_match(cli, write, config, home):
    config(f"task_match = 'ITEM={{{SLOW}}}'")
    write(f"* {TEXT}\n")
    write("* TODO Other\n", "other.org")
    result = cli.json("next", home)
    assert [task["title"] for task in result["tasks"]] == ["Other"]
    assert "plan.org" in result["warnings"][0] and SLOW in result["warnings"][0]


def test_the_daemon_goes_on_and_can_be_stopped(watch, write, home, tmp_path):
    skills = tmp_path / "config/orgagent/skills"
    skills.mkdir(parents=True)
    (skills / "slow.org").write_text(
        f"#+TITLE: slow\n#+TRIGGER: done\n#+MATCH: NOTE={{{SLOW}}}\n* Steps\n** Celebrate\n"
    )
    write((CASES / "harm/slow-pattern.org").read_bytes(), "known.org")
    write(slow_plan([slow_blocker(r"\\|z")]))
    launch = entry("* TODO Launch the site", NOTE=TEXT) + "** DONE Build it\n** TODO Test it\n"
    other = write(launch, "other.org")
    daemon = watch(home)
    replace(other, "TODO", "DONE")
    daemon.expect("reached")
    for pattern in (KNOWN_PART, f"{{{SLOW}}}", rf"{{{SLOW}\|z}}"):
        daemon.expect(pattern)
    assert daemon.stop() == 0
