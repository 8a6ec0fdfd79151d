"""Past a limit, a file is refused and the others are read. Below it, the cost is linear."""

import resource
import subprocess

import pytest

from orgagent.workspace import file_checks
from tests.support import ORGAGENT
from tests.support.faults import SOAK, in_child
from tests.support.long_lines import COMMANDS, FRAGMENTS, plan_with

PAST = {
    "size": (None, "big.org: the file is over the limit of 256 MB"),
    "line": (
        lambda: "* a\n" + "x" * (file_checks.MAX_LINE + 1),
        "big.org:2: the line is over the limit of 10,000,000",
    ),
    "depth": (
        lambda: "* a\n" + "*" * (file_checks.MAX_DEPTH + 1) + " b\n",
        "big.org:2: the headline is over the limit",
    ),
    "headlines": (
        lambda: "* \n" * (file_checks.MAX_HEADLINES + 1),
        "over the limit of 2,000,000 headlines",
    ),
    "setup files": (
        lambda: "#+SETUPFILE: a\n" * 21,
        "big.org: the file is over the limit of 20 #+SETUPFILE lines",
    ),
}


@pytest.mark.parametrize("limit", PAST)
def test_a_file_past_a_limit_is_refused_and_the_others_are_read(cli, write, home, limit):
    text, message = PAST[limit]
    small, big = write("* TODO Small\n"), write(text().encode() if text else b"", "big.org")
    if not text:
        with big.open("wb") as sparse:
            sparse.truncate(file_checks.MAX_BYTES + 1)
    for paths in ([home], [big, small]):
        _, out, err = cli("next", *paths)
        assert "Small" in out and message in err
    assert message in cli("next", big, code=2).err


def test_a_file_just_at_the_limits_is_read(cli, write):
    deep = f"{'*' * file_checks.MAX_DEPTH} Deep\n{'*' * 9999}\n"
    plan = write(f"{'x' * file_checks.MAX_LINE}\n{deep}* TODO After\n".encode())
    assert "After" in cli("next", plan).out


def test_no_change_takes_a_file_past_a_limit(cli, write, monkeypatch):
    plan = write(text := "* DONE Group\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n")
    monkeypatch.setattr(file_checks, "MAX_BYTES", len(text))
    assert "over the limit" in cli("compress", plan, "--apply", code=2).err
    assert plan.read_text() == text


def cpu_limit(seconds):
    return lambda: resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))


@pytest.mark.parametrize(
    "command", [command for command in COMMANDS if SOAK or command != "compress"]
)
def test_depth_meets_no_recursion_limit(write, command):
    levels = range(1, file_checks.MAX_DEPTH + 1 if SOAK else 1100)
    plan = write(
        "".join(
            f"{'*' * n} {'DONE' if n > 50 else 'TODO'} {'Last' if n == 50 else n}\n" for n in levels
        )
    )
    assert in_child([*command.split(), plan], cpu_limit(600)).code in (0, 2)


@pytest.mark.parametrize("fragment", FRAGMENTS if SOAK else [" ", "(", "src_", "DEADLINE: <%%("])
def test_no_pattern_backtracks_on_a_long_line(write, fragment):
    """A linear pattern needs milliseconds for such a line, and a quadratic one minutes."""
    plan = write(plan_with(fragment, 200_000).encode())
    for command in COMMANDS if SOAK else ["compress"]:
        assert not in_child([*command.split(), plan], cpu_limit(60)).killed, command


@pytest.mark.parametrize(("fragment", "command"), [("[/]", "audit"), ("<2027-01-01 Fri>", "next")])
def test_a_title_is_not_read_again_for_each_thing_in_it(write, fragment, command):
    plan = write(plan_with(fragment, 200_000).encode())
    assert not in_child([command, plan], cpu_limit(30)).killed


def test_ten_times_the_usual_size_fits_under_a_memory_cap(write, home, record_property):
    """A long-time user has about 10,000 headlines. The soak tries a hundred times that."""
    files, cap = (1000, 6 * 2**30) if SOAK else (100, 2**30)
    group = "* TODO Project {0}\n" + "".join(
        f"** TODO Step {{0}}.{n}\nSome notes on it.\n" for n in range(9)
    )
    for number in range(files):
        write(
            "* DONE Over\n** DONE a\n** DONE b\n" + "".join(map(group.format, range(100))),
            f"{number}.org",
        )
    for command in ("next", "compress --archive --apply", "undo", "audit")[: 4 if SOAK else 1]:
        done = subprocess.run(
            [ORGAGENT, *command.split(), home],
            preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_DATA, (cap, cap)),
            capture_output=True,
            check=False,
        )
        assert done.returncode == 0, done.stderr
    record_property("headlines", files * 1003)


def test_a_reply_past_the_limit_is_refused_and_the_rules_take_over(cli, write, server):
    server.script, plan = (
        [{"summary": "x" * 4 * 2**20}],
        write("* DONE Group\n** DONE a\nOutcome: twelve boxes.\n** DONE b\n"),
    )
    assert (
        "the reply is over the limit of 4 MB"
        in cli("compress", plan, "--apply", *server.flags()).err
    )
    assert "a: twelve boxes." in plan.read_text()
