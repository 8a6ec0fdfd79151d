"""What a daemon keeps between saves gives the same answers as a fresh read."""

import random
from datetime import date

import msgspec
import pytest

from orgagent import commands
from orgagent.daemon.client import connect
from orgagent.workspace import user_dirs
from tests.support.operating import new_session

QUESTIONS = [
    ("next", {"all": True}),
    ("horizons", {"all": True}),
    ("tree", {"blocked": True}),
    ("audit", {"only_findings": 999}),
]
TODAY = date(2027, 1, 4)


def random_entry(chance):
    blockers = [f"ids(i{chance.randrange(12)})"] * 4 + [
        "previous-sibling",
        'match("+key")',
        "children",
    ]
    properties = [
        f":ID: i{chance.randrange(12)}",
        f":BLOCKER: {chance.choice(blockers)}",
        ":ORDERED: t",
        ":Effort: 2d",
    ]
    properties += [f":ORG_GTD_BLOCKS: i{chance.randrange(12)}", ":ARCHIVE: b.org::* Old"][
        : chance.randrange(8) // 3
    ]
    state, tag = (
        chance.choice(["TODO", "TODO", "DONE", "CANCELLED", "NEXT", ""]),
        chance.choice(["", "", "", " :key:"]),
    )
    stars = "*" * chance.randint(1, 3)
    title = chance.choice(["Old", "Paint", "Sand", "Call"])
    lines = [f"{stars} {state} {title}{tag}"]
    lines += [f"DEADLINE: <2027-0{chance.randint(1, 5)}-08>"] * (chance.random() < 0.3)
    return "\n".join(
        [*lines, ":PROPERTIES:", *chance.sample(properties, chance.randint(0, 2)), ":END:\n"]
    )


def edit(chance, home, files):
    name, other = chance.choices(["a.org", "b.org", "c.org", "d.org", "a.org_archive"], k=2)
    entries = files.setdefault(name, [])
    place, kind = chance.randint(0, len(entries)), chance.random()
    if kind < 0.05:
        del files[name]
        (home / name).unlink(missing_ok=True)
    elif kind < 0.2 and entries:
        moved = entries.pop(place - 1)
        files.setdefault(other, []).append(moved)
    else:
        entries[place : place + (kind < 0.6)] = [
            random_entry(chance) for _ in range(chance.randint(0, 3))
        ]
    for changed in {name, other} & files.keys():
        (home / changed).write_text("".join(files[changed]))


def answer(session, name, request):
    command = commands.load(name)
    session.today = TODAY
    return msgspec.json.decode(
        msgspec.json.encode(command.run(session, msgspec.convert(request, command.request)))
    )


@pytest.mark.parametrize("seed", range(8))
def test_one_workspace_through_many_edits(home, seed):
    chance, files, kept = random.Random(seed), {}, new_session()
    for _ in range(60):
        edit(chance, home, files)
        for name, request in QUESTIONS:
            request = request | {"paths": [str(home)]}
            assert answer(kept, name, request) == answer(new_session(), name, request)


def test_the_real_daemon_through_many_edits(home, watch):
    chance, files = random.Random(99), {}
    watch(home, "--autonomy", "propose")
    daemon = connect(user_dirs.daemon_address())
    for _ in range(60):
        edit(chance, home, files)
        for name, request in QUESTIONS:
            request = request | {"paths": [str(home)], "today": str(TODAY)}
            kept = daemon.ask("command", {"name": name, "request": request}, 30)["value"]
            assert kept == answer(new_session(), name, request)


@pytest.mark.parametrize("name", ["next", "why", "horizons", "context"])
def test_the_command_line_says_the_same_through_a_daemon(
    cli, launch, home, watch, monkeypatch, name
):
    forms = [
        (name, "launch.org", "--today", TODAY, *flags)
        for flags in ((), ("--json",), ("--task", "Public"))
    ]
    alone = [cli(*form) for form in forms]
    watch(home)
    with monkeypatch.context() as patch:
        patch.setattr("orgagent.cli.main.open_session", None)  # so that only the daemon can answer
        assert [cli(*form) for form in forms] == alone
    assert "no task matches" in cli(name, launch, "--task", "nothing such", code=2).err
