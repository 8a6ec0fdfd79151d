"""`work` with real shell commands: verification, repair, limits and replay."""

import shutil
import sqlite3
import tarfile

import pytest

from tests.support import ROOT, oracle, replace, wait_for
from tests.support.working import (
    BOUND,
    KEYWORDS,
    MADE,
    MAKE,
    calls,
    has_ended,
    kinds,
    states,
    step,
    task,
)


@pytest.fixture
def work(cli):
    return lambda *more, code=0: cli.json("work", "plan.org", *BOUND, *more, code=code)


def test_the_example_project_is_completed(cli, home):
    shutil.copytree(ROOT / "examples" / "wordcount", home / "project")
    result = cli.json(
        "work", "project/plan.org", "--task", "Publish", "--bindings", "project/bindings.toml"
    )
    assert result["finished"] and result["model_calls"] == 0
    with tarfile.open(home / "project/out/wordcount.tar.gz") as archive:
        assert b"<li>the: 9" in archive.extractfile("index.html").read()
    assert states(cli, "project/plan.org")["Count repeated lines as they come"] == "cancelled"
    text = (home / "project/plan.org").read_text()
    assert "orgagent summary" in text and "orgagent audit" in text
    assert cli.json("work", "project/plan.org", "--bindings", "project/bindings.toml")["steps"] == 0
    assert (home / "project/plan.org").read_text() == text


def test_a_worker_gets_its_context_and_nothing_private(work, write, home):
    secret = step("** DONE Vault :private:", "the code is 4711\n", ID="vault")
    hidden = step("** TODO Diary :private:")
    write(
        task("* TODO Goal :plan:", ORDERED="t")
        + secret
        + step("** TODO a")
        + step("** TODO b", "Be brief.\n")
        + hidden
    )
    result = work(
        "--worker", f'make=cat > "$ORGAGENT_TITLE.in"; {MAKE}; echo "made $ORGAGENT_TITLE"', code=1
    )
    given = (home / "b.in").read_text()
    assert "Goal" in given and "Be brief." in given and "a: made a" in given
    assert not any(
        word in given + (home / "a.in").read_text() for word in ("4711", "Vault", "Diary")
    )
    assert calls(home) == ["a", "b"]
    assert [(each["title"], each["state"]) for each in result["left"]] == [
        ("Diary", "for a person")
    ]


def test_a_plan_names_commands_and_never_holds_one(work, cli, write, home):
    write(
        step("* TODO a", ACTION="touch")
        + step("* TODO b", VERIFY="true")
        + step("* TODO $(touch x) `touch x`")
    )
    result = work(code=1)
    assert [each["reason"] for each in result["left"]] == [
        "no worker is bound to the name touch",
        "no check is bound to the name true",
    ]
    assert calls(home) == ["$(touch x) `touch x`"] and not (home / "x").exists()
    blocked = (home / "plan.org").read_text()
    assert blocked.count(":blocked:") == 2 and work(code=1)["steps"] == 0
    assert (home / "plan.org").read_text() == blocked
    assert work("--worker", f"touch={MAKE}", "--check", f"true={MADE}")["steps"] == 2
    assert ":blocked:" not in (home / "plan.org").read_text()


def test_bindings_and_deadlines_are_read_again_at_dispatch(cli, write, config, home, tmp_path):
    file = tmp_path / "config/orgagent/config.toml"
    config(f"[work.workers]\nunbind = 'echo > {file}'\nlater = 'touch later'\n")
    write(
        step("* TODO a", ACTION="unbind", VERIFY="ok")
        + step("* TODO b", ACTION="later", VERIFY="ok")
    )
    assert cli.json("work", "plan.org", "--check", "ok=true", code=1)["left"][0]["title"] == "b"
    write(step("* TODO late\nDEADLINE: <2020-01-01 Wed>"))
    assert "2020-01-01, has passed" in cli("work", "plan.org", *BOUND, code=1).out
    assert not (home / "later").exists() and not calls(home)


def test_a_claim_with_no_check_goes_to_review(work, cli, write, home):
    write(task("* TODO Goal", ORDERED="t") + step("** TODO a", VERIFY="") + step("** TODO b"))
    assert work(code=1)["left"][0]["state"] == "to review" and states(cli)["a"] == "open"
    assert work(code=1)["steps"] == 0
    cli("review", "--reject-all")
    assert work(code=1)["steps"] == 1
    cli("review", "--accept-all")
    assert work()["finished"] and calls(home) == ["a", "a", "b"]


def test_a_group_needs_its_own_check_or_a_person_for_its_own_criterion(work, cli, write):
    write(
        KEYWORDS
        + (task("* TODO Checked", VERIFY="made", ACTION="make") + task("** TODO a", VERIFY="made"))
        + (task("* TODO Judged", DONE_WHEN="It looks good") + step("** TODO b"))
        + (task("* TODO Plain") + step("** TODO c"))
        + (task("* TODO Empty") + step("** CANCELLED d"))
        + (task("* TODO Manual") + task("** DONE e"))
        + (step("* TODO Own work") + step("** TODO f"))
    )
    left = {each["title"]: each["state"] for each in work(code=1)["left"]}
    assert left == {
        "Checked": "failed",
        "Judged": "to review",
        "Empty": "to review",
        "Manual": "to review",
    }
    assert states(cli)["Plain"] == states(cli)["Own work"] == "done"


@pytest.mark.parametrize(
    ("worker", "properties", "runs"),
    [
        ("echo done", {}, 2),  # a false claim, twice the same
        ("wc -l < calls; exit 1", {}, 3),
        ("exit 1", {"ATTEMPTS": 5}, 5),
        ("exit 1", {"ATTEMPTS": 999}, 10),
    ],
)
def test_retries_are_bounded_and_stop_when_nothing_changes(
    work, cli, write, home, worker, properties, runs
):
    write(KEYWORDS + step("* TODO a", **properties))
    arguments = "--worker", f"make=echo a >> calls; {worker}"
    assert work(*arguments, code=1)["steps"] == runs == len(calls(home))
    assert states(cli) == {"a": "failed"} and work(*arguments, code=1)["steps"] == 0


def test_a_retry_is_told_of_the_failure(work, write):
    write(step("* TODO a"))
    result = work(
        "--worker", f"make=if grep -q 'no disk'; then {MAKE}; else echo no disk >&2; exit 3; fi"
    )
    assert kinds(result, "a") == [
        "running",
        "attempt",
        "retry",
        "running",
        "claimed",
        "passed",
        "done",
    ]


def test_a_failed_task_is_taken_up_when_something_has_changed(work, write, home):
    plan = write(
        KEYWORDS
        + step("* TODO base", ID="base")
        + step("* TODO a", "Old.\n", ACTION="bad", BLOCKER="base")
    )
    work(*(bad := ("--worker", "bad=false")), code=1)
    replace(plan, "Old.", "New.")
    assert kinds(work(*bad, code=1), "a")[:2] == ["reopened", "running"]
    replace(plan, "DONE base", "TODO base")
    assert work(*bad, code=1)["steps"] == 3
    assert work(*bad, code=1)["steps"] == 0
    assert work("--worker", f"bad={MAKE}", "--retry")["steps"] == 1


def test_repair_climbs_from_the_task_to_its_branch(work, cli, write, home):
    write(
        KEYWORDS
        + task("* TODO Choice :oneof:")
        + task("** TODO First way", ORDERED="t")
        + (
            step("*** TODO a", ACTION="bad, make")
            + step("*** TODO b", ACTION="bad")
            + step("*** TODO c")
        )
        + step("** TODO Second way")
        + step("** TODO Third way")
    )
    result = work("--worker", "bad=false")
    assert "change" in kinds(result, "a") and calls(home) == ["a", "Second way"]
    assert [title for title, status in states(cli).items() if status == "done"] == [
        "Choice",
        "a",
        "Second way",
    ]
    assert set(states(cli).values()) == {"done", "cancelled"}


def test_a_model_restructures_only_with_review(work, cli, write, server, home):
    write(KEYWORDS + step("* TODO a", ACTION="bad"))
    server.script = [
        {
            "steps": [
                {
                    "title": "Fetch the parts",
                    "effort": "1:00",
                    "done_when": "They are here",
                    "after": [],
                }
            ],
            "why_one_by_one": "",
        }
    ]
    result = work("--worker", "bad=false", *server.flags(), code=1)
    assert result["model_calls"] == 1 and kinds(result, "a")[-1] == "proposed"
    assert "Fetch the parts" in cli("review").out and "Fetch" not in (home / "plan.org").read_text()


@pytest.mark.parametrize(
    "worker", ["no-such-program-here", "exit 75", "echo x: Permission denied; exit 1"]
)
def test_what_cannot_run_is_blocked_and_has_not_failed(work, cli, write, worker):
    write(KEYWORDS + step("* TODO a", VERIFY=""))
    assert kinds(work("--worker", f"make={worker}", code=1), "a") == ["running", "blocked"]
    assert cli.json("diagnose", "plan.org")["cases"] == []
    assert kinds(work(code=1), "a") == ["reopened", "running", "claimed", "review"]


def test_work_whose_check_could_not_run_is_not_repeated(work, write, home):
    write(step("* TODO a"))
    assert work("--check", "made=no-such-program-here", code=1)["left"][0]["state"] == "blocked"
    assert work()["steps"] == 0 and calls(home) == ["a"]


def test_a_worker_cannot_mark_its_own_task_done(work, cli, write):
    write(KEYWORDS + task("* TODO Goal", ORDERED="t") + step("** TODO a") + step("** TODO b"))
    work(
        "--worker",
        "make=sed s/TODO.a/DONE\\ a/ plan.org > new; mv new plan.org; sleep 0.3",
        "--jobs",
        2,
        code=1,
    )
    assert states(cli) == {"Goal": "open", "a": "failed", "b": "open"}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--max-steps", 1), "Reached the limit of 1 step"),
        (("--max-tokens", 10), "Reached the limit of 10 tokens"),
        (
            ("--max-seconds", 0.2, "--worker", "make=sleep 60"),
            "Reached the time limit of 0.2 seconds",
        ),
        (
            ("--step-seconds", 0.1, "--worker", "make=sleep 60"),
            "reached the time limit of 0.1 seconds",
        ),
        (("--max-output", 5000, "--worker", "make=yes"), "reached the output limit of 5,000 bytes"),
    ],
)
def test_a_limit_is_reported_as_a_limit(cli, write, arguments, words):
    write(step("* TODO a") + step("* TODO b"))
    assert words in cli("work", "plan.org", *BOUND, *arguments, code=1).out
    assert states(cli)["b"] != "done"


def test_jobs_run_together_but_share_no_resource(work, write, home):
    meet = f'touch "$ORGAGENT_TITLE.up"; until test -e a.up -a -e b.up; do sleep 0.02; done; {MAKE}'
    alone = f"mkdir lock || touch clash; sleep 0.1; rmdir lock; {MAKE}"
    pair = step("* TODO a", ACTION="meet") + step("* TODO b", ACTION="meet")
    shared = (
        task("* Database", RESOURCE="db")
        + step("** TODO c", ACTION="alone")
        + step("** TODO d", ACTION="alone")
    )
    write(pair + shared + step("* TODO e", ACTION="alone", RESOURCE="printer DB"))
    result = work(
        "--jobs", 4, "--worker", f"meet={meet}", "--worker", f"alone={alone}", "--step-seconds", 20
    )
    assert result["steps"] == 5 and not (home / "clash").exists()


def test_order_holds_under_plain_headings(work, write, home):
    write(
        task("* Goal", ORDERED="t")
        + "** One\n"
        + step("*** TODO a")
        + "** Two\n"
        + step("*** TODO [#A] b")
    )
    work("--jobs", 2)
    assert calls(home) == ["a", "b"]


def test_a_closing_that_the_gate_refuses_goes_to_review_and_the_run_goes_on(work, cli, write, home):
    write(step("* TODO a", TRIGGER="self ring-the-bell!") + step("* TODO b"))
    result = work(code=1)
    assert kinds(result, "a") == ["running", "claimed", "passed", "review"]
    assert states(cli) == {"a": "open", "b": "done"}
    (left,) = result["left"]
    assert (left["title"], left["state"]) == ("a", "to review")
    assert left["reason"].startswith("made passed, but") and "only Emacs" in left["reason"]
    work(code=1)
    assert calls(home) == ["a", "b"]


def test_a_repeating_task_gets_one_round_and_moves_no_deadline_unreviewed(work, cli, write):
    plan = write(
        step("* TODO a\nSCHEDULED: <2020-01-01 Wed +1w>")
        + step("* TODO b\nDEADLINE: <2090-01-01 Sun +1w>")
    )
    assert (
        work()["steps"] == 2
        and "<2020-01-08" in plan.read_text()
        and "<2090-01-01" in plan.read_text()
    )
    cli("review", "--accept-all")
    assert "<2090-01-08" in plan.read_text()


def test_output_stays_text_in_any_encoding(work, write, home):
    before = step("* TODO a", "Un caf\u00e9 tr\u00e8s l\u00e9ger \u00e0 c\u00f4t\u00e9.\n")
    plan = write(before.replace("\n", "\r\n").encode("latin-1"))
    (home / "out").write_bytes(
        "\x1b[31m* DONE \u2713 :END: <2030-01-01> [[shell:ls]] \0".encode() + b"\xff\n"
    )
    work("--worker", f"make={MAKE}; cat out")
    text = plan.read_bytes().decode("latin-1")
    assert (
        "caf\u00e9" in text
        and "DONE ? :END: [2030-01-01]" in text
        and "[[shell" not in text
        and "[31m" not in text
    )
    assert text.count("\n") == text.count("\r\n") and len(oracle("headlines", [plan])[0]) == 1


def test_a_dry_run_and_propose_write_and_run_nothing(cli, write, home):
    plan = write(text := step("* TODO a") + step("* TODO b", ACTION="other") + task("* TODO c"))
    left = cli.json("work", "plan.org", *BOUND, "--dry-run")["left"]
    assert [each["state"] for each in left] == ["would run", "would be blocked", "for a person"]
    assert "autonomy" in cli("work", "plan.org", *BOUND, "--autonomy", "propose", code=2).err
    assert plan.read_text() == text and not calls(home)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (("--worker", "make"), "NAME=COMMAND"),
        (("--jobs", 0), "--jobs"),
        (("--budget", 5), "budget"),
        (("--bindings", "none.toml"), "cannot read the bindings"),
        (("--bindings", "plan.org"), "not TOML"),
        (("--bindings", "typo.toml"), "unknown field `wrokers`"),
        (("--task", "nothing"), "no task matches"),
    ],
)
def test_bad_input_is_named(cli, write, arguments, words):
    write(step("* TODO a"))
    write("[wrokers]\n", "typo.toml")
    assert words in cli("work", "plan.org", *arguments, code=2).err


def test_a_replay_needs_only_the_journal_and_notices_a_wrong_decision(
    work, cli, write, home, tmp_path
):
    plan = write(
        KEYWORDS
        + step("* TODO a", ACTION="bad make")
        + step("* TODO b")
        + step("* TODO c", ACTION="none2")
    )
    events = work("--worker", "bad=false", code=1)["events"]
    plan.unlink()
    replay = cli.json("log", "--replay")
    assert replay["events"] == events and calls(home) == ["a", "b"]
    assert (replay["states"], replay["rederived"], replay["disagreements"]) == (
        {"done": 2, "blocked": 1},
        4,
        [],
    )
    with sqlite3.connect(tmp_path / "state/orgagent/journal.sqlite") as db:
        db.execute(
            "DELETE FROM run_events WHERE id = "
            "(SELECT max(id) FROM run_events WHERE kind = 'passed')"
        )
    assert '"b" was marked done, but made had not passed' in cli("log", "--replay", code=1).out


def test_a_command_has_no_terminal_and_leaves_nothing_running(work, write, home):
    write(step("* TODO a"))
    work(
        "--worker", f"make=(: < /dev/tty) 2> /dev/null && exit 1; sleep 60 & echo $! > left; {MAKE}"
    )
    wait_for(lambda: has_ended((home / "left").read_text().strip()))
