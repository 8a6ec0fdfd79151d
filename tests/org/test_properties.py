"""Seeded property tests: random operations on random outlines."""

import random
import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgagent.api import AddNote, RefreshCookies, SetState, SetSummary, ref
from orgagent.errors import Refused
from orgagent.org.hunks import apply_hunks, diff, inverted
from orgagent.org.syntax import COOKIE
from tests.support import oracle
from tests.support.operating import apply
from tests.support.outlines import HOSTILE, random_outline, saved_somehow

LINES = st.lists(st.sampled_from(["a\n", "b\n", "\n", "* c\n", "d\r\n"])).map("".join)


@settings(max_examples=200)
@given(LINES, LINES, st.sampled_from(["", "end"]), st.sampled_from(["", "end"]))
def test_hunks_go_there_and_back(old, new, old_end, new_end):
    old, new = old + old_end, new + new_end
    hunks = list(diff(old, new))
    assert apply_hunks(old, hunks) == new
    assert apply_hunks(new, inverted(hunks)) == old


def random_operations(chance, forest, intended):
    tasks = [task for task in forest if task.level and not task.is_protected]
    operations = []
    for task in chance.sample(tasks, min(len(tasks), chance.randint(1, 5))):
        target, text = ref(task), " ".join(chance.choices(HOSTILE, k=chance.randint(1, 12)))
        status = chance.choice(["done", "cancelled", "open", "waiting", "failed"])
        choices = [
            AddNote(target, text),
            SetSummary(target, "summary", "x", (text, f"- {text}")),
            RefreshCookies(target),
        ]
        operations += chance.sample(choices, chance.randint(0, 2))
        if not task.repeats and chance.random() < 0.6:
            operations.append(SetState(target, status, text))
            intended[task.index - 1] = status
    return operations


def test_random_operations_are_read_as_intended_and_undo(cli, write):
    cases = []
    for seed in range(120):
        chance = random.Random(seed)
        before = saved_somehow(chance, random_outline(chance))
        plan, intended = write(before, f"{seed}/plan.org"), {}
        headlines = cli.json("tree", plan)["headlines"]
        if apply(plan, lambda forest: random_operations(chance, forest, intended)):  # noqa: B023
            after = cli.json("tree", plan)["headlines"]
            assert [h["status"] for h in after] == [
                intended.get(i, h["status"]) for i, h in enumerate(headlines)
            ], seed
            assert [COOKIE.sub("", h["title"]) for h in after] == [
                COOKIE.sub("", h["title"]) for h in headlines
            ], seed
            cases.append((plan, before, write(before, f"{seed}/before.org"), after))
    assert len(cases) > 100
    plans = [plan for plan, *_ in cases]
    were = oracle("constructs", [copy for _, _, copy, _ in cases])
    harmless = re.compile(
        "paragraph|plain-list|item|drawer|section|comment-block|planning|line-break"
        "|timestamp inactive.*"
        "|link (https?|id|file|mailto)"
        "|bold|italic|underline|verbatim|code|strike-through|subscript|superscript|entity|latex-fragment"
    )
    for (plan, before, _, after), emacs_reads, was, now in zip(
        cases, oracle("headlines", plans), were, oracle("constructs", plans), strict=True
    ):
        assert [{key: h[key] for key in emacs_reads[0]} for h in after] == emacs_reads, plan
        gained = [
            name
            for name, count in now.items()
            if count != was.get(name, 0) and not harmless.fullmatch(name)
        ]
        assert not gained, plan.read_bytes()
        cli("undo", plan)
        assert plan.read_bytes() == before, plan


@pytest.mark.parametrize("command", ["compress", "compress --archive", "prune", "audit"])
def test_skills_on_random_outlines_are_idempotent_and_undo_after_other_edits(cli, write, command):
    changed = 0
    for seed in range(120):
        chance = random.Random(seed)
        text = random_outline(chance)
        if command == "compress":  # it says nothing of tasks that have only titles
            text = text.replace("\n** ", "\nOutcome: twelve boxes.\n** ")
            text = text.replace("\n*** ", "\nOutcome: nine crates.\n*** ")
        before = saved_somehow(chance, text) if seed % 2 else text.encode()
        plan = write(before, f"{seed}/plan.org")
        result = cli.json(*command.split(), plan, "--apply")
        if result["applied"]:
            changed += 1
            assert cli.json(*command.split(), plan, "--apply")["proposals"] == [], seed
            extra = b"" if seed % 2 else b"* A later headline\nand its text\n"
            plan.write_bytes(plan.read_bytes() + extra)
            cli("undo", plan)
            assert plan.read_bytes() == before + extra, seed
            assert list(plan.parent.iterdir()) == [plan], seed
    assert changed > 20


def test_cookies_on_random_outlines_equal_emacss(cli, write):
    plans = [
        write(random_outline(random.Random(seed), inactive=False), f"{seed}.org")
        for seed in range(150)
    ]
    expected = oracle("recounted", plans)
    for plan, text in zip(plans, expected, strict=True):
        apply(
            plan,
            lambda forest: [
                RefreshCookies(ref(task), doubtful) for task in forest for doubtful in (False, True)
            ],
        )
        assert COOKIE.findall(plan.read_text()) == COOKIE.findall(text), plan.read_text()


def test_a_refusal_is_an_error_that_names_the_task(write):
    plan = write("* TODO Water\nSCHEDULED: <2027-01-04 Mon +1w>\n")
    with pytest.raises(Refused, match=r'plan\.org:1: "Water" repeats'):
        apply(
            plan, lambda forest: [SetState(ref(task), "cancelled") for task in forest if task.level]
        )
