"""`work` in a process of its own, while it is killed and its plan is edited."""

import signal

import pytest

from benchmarks.work import carry_out
from tests.support import replace, wait_for
from tests.support.working import (
    BOUND,
    HELD,
    KEYWORDS,
    MAKE,
    calls,
    has_ended,
    kinds,
    start,
    states,
    step,
    task,
)


@pytest.fixture
def run(home):
    started = []

    def run(*arguments, until=()):
        started.append(start(*arguments))
        for title in until:
            wait_for(lambda title=title: pid(home, title))
        return started[-1]

    yield run
    for process in started:
        process.kill()
        process.communicate()


def pid(home, title):
    return (home / f"{title}.pid").exists() and (home / f"{title}.pid").read_text().strip()


def finish(process, home):
    (home / "go").touch()
    output = process.communicate(timeout=60)[0]
    assert "Traceback" not in output, output
    return output


@pytest.mark.parametrize("how", [signal.SIGKILL, signal.SIGINT])
def test_after_a_kill_the_unknown_is_verified_first(run, cli, write, home, how):
    write(
        step("* TODO finished", ACTION="early")
        + step("* TODO unfinished", ACTION="held")
        + step("* TODO unchecked", ACTION="held", VERIFY="")
    )
    titles, early = ("finished", "unfinished", "unchecked"), ("--worker", f"early={MAKE}; {HELD}")
    process = run("--jobs", "3", *early, until=titles)
    assert len(cli.json("claim", "plan.org", "--list")["claims"]) == 3
    process.send_signal(how)
    assert process.wait(20) == (130 if how == signal.SIGINT else -how)
    wait_for(lambda: all(has_ended(pid(home, title)) for title in titles))
    (home / "go").touch()
    result = cli.json("work", "plan.org", *BOUND, *early, code=1)
    assert [kind for kind in kinds(result, "finished") if kind != "unknown"] == ["passed", "done"]
    assert [kind for kind in kinds(result, "unfinished") if kind != "unknown"][:3] == [
        "refuted",
        "retry",
        "running",
    ]
    assert kinds(result, "unchecked")[-1] == "review" and calls(home) == ["finished", "unfinished"]
    assert sum(event["kind"] == "unknown" for event in cli.json("log", "--replay")["events"]) == 3


def test_pruning_stops_the_branchs_workers_and_no_others(run, cli, write, home):
    branch = (
        task("* TODO Branch")
        + step("** TODO a", ACTION="held")
        + step("** TODO later", BLOCKER="previous-sibling")
    )
    plan = write(KEYWORDS + branch + task("* TODO Rest") + step("** TODO b", ACTION="held"))
    process = run("--jobs", "2", until="ab")
    other = pid(home, "b")
    plan.write_text(
        plan.read_text()
        .replace("TODO Branch", "CANCELLED Branch")
        .replace("Rest", "Renamed\nA note.")
    )
    wait_for(lambda: has_ended(pid(home, "a")))
    wait_for(
        lambda: (
            [each["title"] for each in cli.json("claim", "plan.org", "--list")["claims"]] == ["b"]
        )
    )
    assert 'cancelled "a": its branch was pruned' in finish(process, home)
    assert calls(home) == ["b"] and pid(home, "b") == other and process.returncode == 0
    assert states(cli) == {
        "Branch": "cancelled",
        "a": "cancelled",
        "later": "cancelled",
        "Renamed": "done",
        "b": "done",
    }


def test_reopening_a_task_stops_only_what_depends_on_it(run, write, home):
    waiting = step("* TODO a", ACTION="held", BLOCKER="base") + step("* TODO b", ACTION="held")
    plan = write(step("* DONE base", ID="base") + waiting)
    process = run("--jobs", "2", until="ab")
    first, other = pid(home, "a"), pid(home, "b")
    replace(plan, "DONE base", "TODO base")
    wait_for(lambda: pid(home, "a") not in (first, ""))
    finish(process, home)
    assert (
        calls(home)[0] == "base"
        and sorted(calls(home)) == ["a", "b", "base"]
        and pid(home, "b") == other
    )


def test_a_task_that_is_edited_while_it_runs_is_run_as_it_now_reads(run, write, home):
    plan = write(step("* TODO a", "In red.\n", ACTION="held"))
    process = run("--worker", f"held=cat > given; {HELD}", until="a")
    replace(plan, "red", "blue")
    assert "it was edited meanwhile" in finish(process, home)
    assert "In blue." in (home / "given").read_text() and process.returncode == 0


def test_two_runs_share_a_plan_and_repeat_nothing(run, write, home):
    write(task("* TODO Goal") + "".join(step(f"** TODO s{n}", ACTION="held") for n in range(12)))
    processes = run(until=["s0"]), run(until=["s1"])
    for process in processes:
        assert "Finished" in finish(process, home)
    assert sorted(calls(home)) == sorted(f"s{n}" for n in range(12))


def test_a_result_waits_for_unsaved_changes(run, cli, write, home):
    write(step("* TODO a", ACTION="held"))
    process = run(until="a")
    (home / ".#plan.org").symlink_to("owner@elsewhere.1")
    (home / "go").touch()
    while "unsaved changes" not in (line := process.stdout.readline()):
        assert line
    assert states(cli) == {"a": "open"}
    (home / ".#plan.org").unlink()
    assert "Finished" in finish(process, home)


def test_a_daemon_beside_it_does_no_harm(run, watch, cli, write, home):
    groups = (
        task(f"* TODO g{n}")
        + step(f"** TODO a{n}", "Outcome: twelve boxes.\n")
        + step(f"** TODO b{n}")
        for n in range(4)
    )
    plan = write("".join(groups))
    watch(plan)
    assert "Finished" in finish(run(), home)
    assert len(calls(home)) == 8 and plan.read_text().count("orgagent summary") == 4


def test_the_benchmarks_project_survives_at_a_smaller_size(home):
    found = carry_out(home, steps=40, kills=3)
    assert found["done"] == 40 and found["kills"] == 3 and found["false claims"] and found["edits"]
    assert not any(
        found[name]
        for name in ("lost", "repeated", "false claims accepted", "edits lost", "model calls")
    )
    assert found["largest context"] <= 2000 and found["spared in dead ends"]
