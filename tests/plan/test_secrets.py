"""Private text reaches no model, agent, worker or public entry, however it was made private."""

import re
import shutil
import unicodedata

import pytest

from orgagent.agent.runner import new_context
from orgagent.agent.session import Session
from orgagent.commands.shared.base import select
from orgagent.commands.shared.work_flags import Binding
from orgagent.errors import Refused
from orgagent.mcp.server import call
from orgagent.mcp.tools import TOOLS
from orgagent.org.syntax import split_tags
from orgagent.plan import mentions, privacy
from orgagent.plan.public_view import public_view
from orgagent.skills.compress.model_summary import Retelling
from orgagent.work.agents import Agent
from orgagent.workspace.config import Config, load_config
from orgagent.workspace.workspace import Workspace
from tests.support import CASES, EMACSEN, ROOT, emacs, lisp, replace
from tests.support.planting import ROUTES, SECRET, identifier, plant
from tests.support.working import KEYWORDS, task

SEEDS = range(3)
ASKING = [
    ("run", "reassess"),
    ("compress", "--task", "Spring", "--again"),
    ("prune",),
    ("audit",),
    ("decompose", "--task", "Year/Arrange visit", "--using", "model"),
    ("decompose", "--task", "Weed", "--from", "plan.org"),
    ("replan", "--task", "Summer"),
    ("reorganize", "--task", "Year", "--instruction", "by topic"),
    ("tell", "the weeding is done and the visit is off"),
    ("run", "everything"),
]


def connect(*paths):
    """A function that calls an MCP tool, and returns the text of its reply or its error."""
    config = load_config()
    session, request = Session(config, Workspace(config)), Binding(paths=tuple(map(str, paths)))
    agent = Agent(request.run_context(session, select(session, request), "agent"))
    return lambda tool, **arguments: call(agent, tool, arguments).content[0].text


def forest_of(*paths):
    return Workspace(Config()).snapshot(paths).forest


def leaked(text):
    return {word.lower() for word in SECRET.findall(text)}


def said_to_an_agent(home, secrets):
    tool, used, replies = connect(home), set(), []

    def ask(name, **arguments):
        used.add(name)
        replies.append(tool(name, **arguments))

    public = [f"Errand {number:02}" for number in range(len(secrets))]
    public += ["Year", "Spring", "Summer", "Weed", "Year/Arrange visit", "last"]
    private = [*map(identifier, secrets.values())]
    private += ["visit", "Arrange visit z", "Call", "filetags.org:0"]
    for name in public + private:
        ask("context", task=name)
        ask("why", task=name)
    for words in ("", "visit", "outcome", "zq", "follows", "decided"):
        ask("search", query=words)
    ask("audit")
    ask("context")
    ask("today")
    for name in public[:8]:
        ask("restructure", task="last", change="wait", other=name, reason="order")
    ask("restructure", task="Year", change="cancel", reason="enough")
    ask("restructure", task="Summer", change="move", other="Weed", reason="tidy")
    ask("add_tasks", parent="Summer", tasks=[{"title": "Water"}])
    ask("report", task="Weed", outcome="failed", note="too dry")
    for _ in range(3):
        ask("next_task")
    assert used == set(TOOLS)
    return "\n".join(replies)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_secret_reaches_a_model(cli, home, server, tmp_path, seed):
    plant(home, seed)
    skills = tmp_path / "config" / "orgagent" / "skills"
    skills.mkdir(parents=True)
    skill = "#+MATCH: project\n#+OPERATIONS: add-note\n* Prompt\nComment.\n"
    (skills / "everything.org").write_text(skill)
    server.script = [{}]
    for command in ASKING:
        server.requests.clear()
        cli(*command, home, *server.flags(), code=None)
        assert server.requests, command
        assert not leaked(server.sent), command


def test_every_skill_with_a_prompt_is_asked_above():
    skills = (ROOT / "skills").glob("*.org")
    prompted = {path.stem for path in skills if "* Prompt" in path.read_text()}
    asked = {command[1] if command[0] == "run" else command[0] for command in ASKING}
    assert prompted == asked - {"everything"}


@pytest.mark.parametrize("seed", SEEDS)
def test_no_secret_reaches_an_agent(home, seed):
    said = said_to_an_agent(home, plant(home, seed))
    assert "waits for a private task" in said and "beans came up" in said
    assert not leaked(said)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_secret_reaches_a_worker(cli, home, seed):
    plant(home, seed)
    worker = "default=cat >> input; env | grep ^ORGAGENT_T >> input"
    cli("work", home, "--worker", worker, code=None)
    given = (home / "input").read_text()
    assert "- [done] a private task" in given
    assert "ORGAGENT_TITLE=Last thing a private task" in given
    assert not leaked(given)


@pytest.mark.parametrize("seed", SEEDS)
def test_no_secret_is_written_into_a_public_entry(cli, home, seed):
    plant(home, seed)
    plan = home / "plan.org"
    # What the owner wrote into a public entry may be repeated in another.
    plan.write_text(re.sub(r"\[\[.*?\]\]", "that", plan.read_text()))
    before = plan.read_text()
    private_titles = {node.name for node in forest_of(plan).files[plan].nodes if leaked(node.name)}
    for command in (
        ("compress",),
        ("audit",),
        ("prune",),
        ("decompose", "--task", "Year/Arrange visit"),
        ("reorganize", "--task", "Summer", "--by", "DONE_WHEN"),
    ):
        cli(*command, home, "--apply", code=None)
    assert plan.read_text() != before
    public = [node for node in forest_of(plan).files[plan].nodes if node.name not in private_titles]
    assert not leaked("".join(node.text for node in public))


def test_the_secrets_are_found_when_nothing_hides_them(home, monkeypatch):
    monkeypatch.setattr(privacy.TagSet, "meets", lambda *_: False)
    secrets = plant(home, 0)
    # That an encrypted file cannot be read has nothing to do with tags.
    assert leaked(said_to_an_agent(home, secrets)) >= set(secrets.values()) - {secrets["encrypted"]}


def test_the_links_are_found_when_nothing_hides_them(home, monkeypatch):
    monkeypatch.setattr(mentions.Mentions, "cleaned", lambda *_: {})
    assert len(leaked(said_to_an_agent(home, plant(home, 0)))) == len(ROUTES)


@pytest.mark.parametrize("seed", SEEDS)
def test_the_view_keeps_the_shape_of_the_plan(home, seed):
    plant(home, seed)
    forest = forest_of(home)
    view = public_view(forest)
    for file in (*forest.files.values(), *forest.archives):
        shown = view.known(file.path)
        assert not leaked(re.sub(r":ID: .*", "", shown.text))
        for ours, theirs in zip(file.nodes, shown.nodes, strict=True):
            for name in ("line", "level", "key", "status", "open_below", "subtree_fingerprint"):
                assert getattr(ours, name) == getattr(theirs, name)


def test_a_file_with_nothing_private_is_not_copied(write, home):
    plain = write("* TODO Sow\n")
    forest = forest_of(home)
    assert public_view(forest) is forest
    write("* TODO Diary :private:\n", "diary.org")
    forest = forest_of(home)
    assert public_view(forest).files[plain] is forest.files[plain]


@pytest.mark.parametrize("program", EMACSEN)
@pytest.mark.parametrize("recorded", ["time file olpath category todo itags", "time file olpath"])
def test_what_emacs_archived_stays_private(cli, home, program, recorded):
    plan = shutil.copy(CASES / "harm" / "private-archive.org", home)
    steps = f"""(progn (require 'org-archive) (setq org-archive-save-context-info '({recorded}))
      (find-file {lisp(plan)}) (search-forward "SECRETTITLE")
      (org-archive-subtree) (save-some-buffers t))"""
    emacs("--eval", steps, program=program)
    assert "SECRETBODY" in (home / "private-archive.org_archive").read_text()
    tool = connect(plan)
    context = cli("context", plan, "--task", "Plan leave").out
    assert "a private task" in context
    decomposed = cli("decompose", plan, "--task", "Arrange surgery", "--diff", code=None)
    titles = ("Plan leave", "Arrange surgery")
    over_mcp = [tool(name, task=title) for name in ("context", "why") for title in titles]
    assert "SECRET" not in " ".join([context, decomposed.out, decomposed.err, *over_mcp])


@pytest.mark.parametrize("name", ["private-tags.org", "cp1251.org"])
def test_a_tag_counts_in_any_script_and_through_a_group(cli, home, name):
    plan = shutil.copy(CASES / "harm" / name, home)
    tool = connect(plan)
    said = [tool("next_task"), tool("search", query="secret"), cli("context", plan).out]
    for line in range(1, 6):
        said.append(tool("context", task=f"{name}:{line}"))
        said.append(cli("context", "--task", f"{plan}:{line}", code=None).out)
    assert "SECRET" not in " ".join(said)


def test_a_group_from_emacs_counts_beside_the_files_own(write):
    plan = write("#+TAGS: home\n* Clinic :health:\n** Call\n* Shop :home:\n")
    defaults = Config().org_defaults._replace(
        tag_alist="[ private : health ]",
        use_tag_inheritance=False,
        tags_exclude_from_inheritance=("health",),
    )
    file = Workspace(Config()).load(plan, defaults)
    assert [node.name for node in file.private] == ["Clinic", "Call"]


def test_an_archive_alone_asks_the_file_that_its_entries_came_from(write):
    source = write("* Health :private:\n* Work\n")
    origin = {"ARCHIVE_TIME": "2026-12-01 Tue 10:00", "ARCHIVE_FILE": source}
    entries = task("* DONE Biopsy", ARCHIVE_OLPATH="Health", **origin)
    archive = write(entries + task("* DONE Report", ARCHIVE_OLPATH="Work", **origin), "old.org")
    shown = public_view(forest_of(archive)).files[archive]
    assert [node.name for node in shown.nodes[1:]] == ["a private task", "Report"]


def test_a_task_waits_for_what_only_private_text_shows(write):
    waiting = task("* TODO Fly", BLOCKER='match("vaccine")')
    tool = connect(write(waiting + "* TODO zqjab :private:vaccine:\n"))
    assert "No task can be taken" in tool("next_task")
    assert "It waits for a private task" in tool("why", task="Fly")


def test_a_path_to_a_private_task_is_hidden_too(write, home):
    write("#+FILETAGS: :private:\n* zqentry\n", "zqdiary.org")
    write(task("* DONE zqold", ARCHIVE_ITAGS="private"), "plan.org_archive")
    links = "See file:zqdiary.org, <file:plan.org::*zqjab> and [[./zqdiary.org::2][zqentry]].\n"
    write(task("* TODO Fly", links, BLOCKER='olp("plan.org" "zqold")') + "* TODO zqjab :private:\n")
    tool = connect(home)
    said = [tool("context", task="Fly"), tool("why", task="Fly"), tool("audit")]
    assert "See a private task, a private task and a private task." in said[0]
    assert not leaked(" ".join(said))


def test_a_skill_cannot_ask_a_model_from_the_whole_plan(write, server):
    config = Config().with_model(*server.flags()[1::2])
    session, forest = Session(config, Workspace(config)), forest_of(write("* zqjab :private:\n"))
    context = new_context(session, forest, forest.roots, model=session.model())
    with pytest.raises(Refused, match="public"):
        context.ask(forest.roots[0], "zqjab", Retelling, lambda _: None)
    assert not server.requests


def test_a_task_that_a_group_makes_private_is_not_archived_out_of_the_group(cli, write):
    old = "CLOSED: [2020-01-01 Wed]\n"
    group = "#+TAGS: [ private : health ]\n"
    plan = write(f"{group}* Clinic :health:\n** DONE zqjab\n{old}** TODO More\n")
    cli("tidy", plan, "--archive", "0", "--apply", code=None)
    assert "zqjab" in plan.read_text()


def test_a_command_for_agents_does_not_offer_private_titles(cli, write):
    plan = write("* TODO Visit zqdoctor :private:\n* TODO Visit Ann\n* TODO Visit Bo\n")
    for command in (("context",), ("claim", "--agent", "one")):
        said = cli(*command, plan, "--task", "Visit", code=2).err
        assert "2 tasks match" in said and not leaked(said)
    assert "this task is private" in cli("context", plan, "--task", "doctor", code=2).err


def test_a_refusal_names_public_tasks_only(write):
    private = task("* TODO zqvisit :private:", ID="p", BLOCKER="ids(a)")
    others = task("* TODO B", ID="b", BLOCKER="ids(p)") + task("* TODO C", ID="c", BLOCKER="ids(a)")
    tool = connect(write(task("* TODO A", ID="a") + private + others))
    through_private = tool("restructure", task="a", change="wait", other="b", reason="order")
    assert "a private task" in through_private and not leaked(through_private)
    assert '"C"' in tool("restructure", task="a", change="wait", other="c", reason="order")


@pytest.mark.parametrize("since", ["tagged", "refiled", "archived"])
def test_our_own_notes_do_not_give_away_what_has_become_private(cli, write, since):
    gift = task("*** DONE zqring", "Outcome: zqgold.\n")
    plan = write(
        f"{KEYWORDS}* TODO Trip :plan:\n** DONE Gifts\n{gift}*** DONE Wine\nOutcome: a red one.\n"
        + "** TODO Music :oneof:\n*** DONE zqviolin\n*** TODO Tune\n"
        + "** TODO Pack\n* Diary :private:\n"
    )
    for command in ("compress", "prune", "audit"):
        cli(command, plan, "--apply", code=None)
    assert plan.read_text().count("zqgold") > 1 and plan.read_text().count("zqviolin") > 1
    replace(plan, "DONE zqviolin\n", "DONE zqviolin :private:\n")
    replace(plan, gift, gift.replace("zqring", "zqring :private:") if since == "tagged" else "")
    if since == "refiled":
        plan.write_text(plan.read_text() + gift)
    if since == "archived":
        context = {"ARCHIVE_TIME": "2026-12-01 Tue 10:00", "ARCHIVE_OLPATH": "Trip/Gifts"}
        write(task("* DONE Renamed :private:", **context), "plan.org_archive")
    tool = connect(plan)
    said = [tool("context", task=title) for title in ("Trip", "Gifts", "Tune", "Pack")]
    assert not leaked(" ".join([*said, tool("audit"), tool("search", query="alternative")]))


@pytest.mark.parametrize("program", EMACSEN)
def test_tags_hold_the_characters_that_emacs_allows(program):
    listing = """(dotimes (code #x110000)
      (when (string-match-p "[[:alnum:]_@#%]" (string code)) (princ (format "%d " code))))"""
    allowed = set(map(int, emacs("--eval", listing, program=program).stdout.split()))
    # Each Emacs and each Python knows its own version of Unicode, and all know this old one.
    category = unicodedata.ucd_3_2_0.category
    old = {code for code in range(0x110000) if category(chr(code)) not in ("Cn", "Co")}
    for code in (old | allowed) - {ord(":")}:
        tags = f":a{chr(code)}:"
        assert (split_tags(f"x {tags}")[1] == tags) == (code in allowed), hex(code)
