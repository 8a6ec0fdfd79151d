"""`tidy`, `reorganize` and `edit`: what each rule does, and what a move keeps true."""

import json
import re

import pytest

from tests.support import ROOT, oracle
from tests.support.model_server import Http

TODAY = ("--today", "2027-01-04")


def outline(cli, *paths):
    return [f"{'*' * h['level']} {h['title']}" for h in cli.json("tree", *paths)["headlines"]]


def test_with_no_rule_it_only_keeps_the_books(cli, write):
    plan = write("* Job [0/2]\n** DONE B\n** TODO A\n")
    cli("tidy", plan, "--check", code=1)
    cli("tidy", plan, "--apply")
    assert plan.read_text() == "* Job [1/2]\n** DONE B\n** TODO A\n"
    cli("tidy", plan, "--check")


def test_only_old_finished_work_is_archived(cli, write):
    old = "CLOSED: [2026-01-01 Thu]\n"
    plan = write(
        f"* DONE Old\n{old}* DONE New\nCLOSED: [2026-12-30 Wed]\n"
        f"* DONE Undated\n* DONE Part\n{old}** TODO Rest\n"
    )
    assert "no date" in cli("tidy", plan, "--archive", "90d", *TODAY, "--apply").out
    assert outline(cli, plan) == ["* New", "* Undated", "* Part", "** Rest"]


def test_sorting_never_goes_against_ordered(cli, write):
    plan = write(
        "* Free\n** TODO B\n** TODO [#A] C\n** TODO A\n"
        "* Fixed\n:PROPERTIES:\n:ORDERED: t\n:END:\n** TODO Z\n** TODO Y\n"
    )
    cli("tidy", plan, "--sort", "priority,title", "--apply")
    assert outline(cli, plan) == ["* Free", "** C", "** A", "** B", "* Fixed", "** Z", "** Y"]


def test_a_merge_keeps_both_bodies(cli, write):
    plan = write(
        "* TODO Call :a:\nfirst\n** TODO Dial\n* TODO Call :b:\nsecond\n** TODO Dial\nagain\n"
    )
    cli("tidy", plan, "--merge", "--apply")
    assert plan.read_text() == "* TODO Call :a:b:\nfirst\nsecond\n** TODO Dial\nagain\n"


def test_repairs_are_what_emacs_then_reads(cli, write):
    drawer = ":PROPERTIES:\n:ID: same\n:END:\n"
    plan = write(f"* TODO A\n{drawer}* TODO B\ntext\nDEADLINE: <2027-02-01 Mon>\n{drawer}")
    cli("tidy", plan, "--repair", "--apply")
    first, second = oracle("headlines", [plan])[0]
    assert (
        first["id"] == "same"
        and second["id"] not in ("same", None)
        and second["deadline"] == "2027-02-01"
    )


def test_renaming_and_shifting(cli, write):
    plan = write(
        "#+TODO: TODO WAIT(w) | DONE\n* WAIT A :job:jobs:\nDEADLINE: <2027-01-08 Fri 10:00 -2d>\n"
        "* DONE WAIT\n"
    )
    cli(
        "tidy",
        plan,
        "--rename-tag",
        "job=work",
        "--rename-keyword",
        "WAIT=HOLD",
        "--shift",
        "+1w",
        "--apply",
    )
    assert plan.read_text() == (
        "#+TODO: TODO HOLD(w) | DONE\n* HOLD A :work:jobs:\n"
        "DEADLINE: <2027-01-15 Fri 10:00 -2d>\n* DONE WAIT\n"
    )


def test_rules_can_be_named_in_the_config(cli, write, config):
    config('[tidy.weekly]\nsort = "title"\nmatch = "-keep"\n[tidy.bad]\nsrot = "title"')
    plan = write("* TODO C :keep:\n* TODO B\n* TODO A\n")
    cli("tidy", plan, "--rules", "weekly", "--apply")
    assert outline(cli, plan) == ["* C", "* A", "* B"]
    assert "no rule srot" in cli("tidy", plan, "--rules", "bad", code=2).err


SOURCE = """\
#+TODO: TODO DOING | DONE
#+CATEGORY: house
* Garden :outdoors:
** DOING Pond :move:
:PROPERTIES:
:ID: pond-id
:END:
See [[*Shed]], [[file:pond.png]], [[attachment:plan.pdf]] and the rules.[fn:1]
*** TODO Dig
** TODO Shed
:PROPERTIES:
:BLOCKER: ids(pond-id)
:END:
After [[*Pond][the pond]] and [[id:pond-id]].
* Footnotes
[fn:1] No deeper than a metre.
"""


def test_a_move_keeps_what_was_true(cli, write, home):
    source, target = (
        write(SOURCE),
        write("#+TODO: TODO NEXT | DONE\n* Inbox\n** Projects\n", "later/next.org"),
    )
    for name in ("pond.png", "data/po/nd-id/plan.pdf"):
        write("x", name)
    before = oracle("links", [source])[0]
    cli("tidy", home, "--match", "move", "--refile", "later/next.org::Projects", "--apply")
    assert sorted(link for links in oracle("links", [source, target]) for link in links) == sorted(
        before
    )
    assert len(before) == 5 and "broken" not in before
    (pond,) = cli.json("tree", target, "--match", '+outdoors+CATEGORY="house"+LEVEL=3')["headlines"]
    assert (pond["keyword"], pond["id"]) == ("NEXT", "pond-id")
    assert "[fn:1] No deeper" in target.read_text()
    assert [task["title"] for task in cli.json("next", home)["tasks"]] == ["Dig"]
    cli("undo")
    assert source.read_text() == SOURCE and "Pond" not in target.read_text()


@pytest.mark.parametrize(
    ("target", "reason"),
    [
        ("#+TODO: TODO | DONE\n", "no keyword that means DOING"),
        ("#+TODO: DOING TODO | DONE\n[fn:1] Other.\n", "already used"),
    ],
)
def test_what_cannot_be_kept_is_refused(cli, write, home, target, reason):
    source = write(SOURCE)
    write(target, "next.org")
    assert (
        reason
        in cli("tidy", home, "--match", "move", "--refile", "next.org", "--apply", code=2).err
    )
    assert source.read_text() == SOURCE


def test_a_split_gives_each_subtree_a_file_that_reads_alike(cli, write, home):
    write(
        "#+TODO: OPEN | SHUT\n#+FILETAGS: :home:\n* Car\n** OPEN Wash\nSee [[*Mow]].\n* Lawn\n"
        "** SHUT Mow\n"
    )
    cli("tidy", home, "--split", 2, "--apply")
    tasks = cli.json("tree", home, "--match", "home+LEVEL=2")["headlines"]
    assert [(h["file"].rpartition("/")[2], h["keyword"]) for h in tasks] == [
        ("plan-car.org", "OPEN"),
        ("plan-lawn.org", "SHUT"),
    ]
    assert oracle("links", [home / "plan-car.org"]) == [["Mow"]]
    cli("undo")
    assert [path.name for path in home.iterdir()] == ["plan.org"]


@pytest.mark.parametrize(
    ("by", "groups"),
    [
        ("tag", ["api", "ui"]),
        ("status", ["open", "waiting"]),
        ("horizon", ["short", "undated"]),
        ("Area", ["north"]),
    ],
)
def test_regrouping_needs_no_model(cli, write, by, groups):
    plan = write(
        "* Backlog\n** TODO A :ui:\n:PROPERTIES:\n:AREA: north\n:END:\n** WAITING B :api:\n"
        "DEADLINE: <2027-01-05>\n"
    )
    cli("reorganize", plan, "--by", by, *TODAY, "--apply")
    assert [
        h["title"] for h in cli.json("tree", plan)["headlines"][1:] if not h["keyword"]
    ] == groups
    cli("reorganize", plan, "--by", by, *TODAY, "--check")


def test_a_model_regroups_a_large_tree_in_parts_and_resumes_without_paying_again(
    cli, write, server
):
    def by_last_digit(body):
        listed = re.findall(
            r"^(t\d+): \[open\] Task \d*(\d)", body["messages"][1]["content"], re.MULTILINE
        )
        return {handle: f"Group {digit}" for handle, digit in listed}

    entries = [f"TODO Task {n}\nBody of {n}.\n" for n in range(200)]
    plan = write("* Backlog\n" + "".join(f"** {entry}" for entry in entries))
    command = ("reorganize", plan, "--instruction", "group by last digit", *server.flags())
    server.script = [by_last_digit] * 3 + [Http(401)]
    assert "401" in cli(*command).err
    server.script, server.requests = [by_last_digit], []
    cli(*command, "--apply")
    assert len(server.requests) == 7 - 3
    text = plan.read_text()
    assert (
        all(text.count(f"*** {entry}") == 1 for entry in entries) and text.count("\n** Group") == 10
    )


def test_edit_applies_all_or_none(cli, write):
    plan = write("* TODO Dig\n* TODO Plant\n")
    operations = [
        {"op": "add-tasks", "task": "Dig", "steps": [{"title": "Hire a spade"}]},
        {"op": "set-date", "task": "Plant", "which": "SCHEDULED", "day": "2027-04-01"},
    ]
    bad = {"op": "move", "task": "Dig", "to": "Dig"}
    assert (
        "inside itself"
        in cli("edit", plan, "--operations", json.dumps([*operations, bad]), "--apply", code=2).err
    )
    assert (
        "unknown field"
        in cli("edit", plan, "--operations", json.dumps(bad | {"too": 1}), code=2).err
    )
    assert plan.read_text() == "* TODO Dig\n* TODO Plant\n"
    cli("edit", plan, "--operations", write(json.dumps(operations), "ops.json"), "--apply")
    assert (
        plan.read_text()
        == "* TODO Dig\n** TODO Hire a spade\n* TODO Plant\nSCHEDULED: <2027-04-01 Thu>\n"
    )


def test_the_published_schema_is_current(cli):
    published = json.loads((ROOT / "docs/operations.schema.json").read_text())
    assert published == json.loads(cli("edit", "--schema").out), (
        "orgagent edit --schema > docs/operations.schema.json"
    )
