"""What a move, a restore, a rename or an undo must keep. Real Emacs judges where it can."""

import json
from datetime import datetime

import pytest

from orgagent.api import Move, propose, ref
from orgagent.change.gate import check
from orgagent.workspace.config import Config
from orgagent.workspace.emacs_setups import read_setup, save_setups
from orgagent.workspace.workspace import Workspace
from tests.support import CASES, replace
from tests.support.faults import files_in
from tests.workspace.test_encodings import ask

INLINE = "*" * 15


def case(write, name):
    return write((CASES / name).read_bytes())


def edit(cli, *paths, code=0, **operation):
    return cli("edit", *paths, "--apply", "--operations", json.dumps([operation]), code=code)


def test_numbered_episodes_are_not_merged(cli, write):
    assert not cli.json("tidy", case(write, "harm/episodes.org"), "--merge")["proposals"]


@pytest.mark.parametrize(
    "command",
    ["tidy --archive 30d", "tidy --sort status", "tidy --repair", "compress --archive"],
)
def test_inline_tasks_stay_in_their_paragraphs(cli, write, home, command):
    plan = case(write, "meaning/inline-tasks.org")
    before = files_in(home)
    cli(*command.split(), plan, "--apply")
    assert files_in(home) == before


def test_inline_tasks_move_with_their_entry_and_keep_their_stars(cli, write, home):
    body = f"One.\n{INLINE} DONE Short\nTwo.\n{INLINE} DONE Long\nInside.\n{INLINE} END\nThree.\n"
    plan = write(f"* Book\n** DONE Chapter\n{body}** DONE Open\n{INLINE} TODO Left\n[[*Long]]\n")
    assert "it holds an open inline task" in cli("tidy", plan, "--archive", "0", "--apply").out
    assert (home / "plan.org_archive").read_text().endswith(body)
    assert "[[file:plan.org_archive::*Long]]" in plan.read_text()


@pytest.mark.parametrize("typed", ["A note.\n", "*** TODO A subtask\n"])
@pytest.mark.parametrize("target", ["other.org::There", "plan.org::There"])
def test_undo_refuses_to_strand_what_was_typed_under_a_moved_task(cli, write, home, typed, target):
    plan = write("* Here\n** TODO Call :x:\n* There\n** TODO Stay\n")
    write("* There\n** TODO Stay\n", "other.org")
    before = files_in(home)
    cli("tidy", plan, "--match", "x", "--refile", target, "--apply")
    moved_to = home / target.partition("::")[0]
    moved_to.write_text(moved_to.read_text() + typed)
    edited = files_in(home)
    assert 'typed under "Call" since' in cli("undo", code=2).err
    assert files_in(home) == edited
    replace(moved_to, typed, "")
    cli("undo")
    assert files_in(home) == before


def test_undo_leaves_a_new_subtask_with_the_neighbour(cli, write):
    plan = write("* TODO First\n* DONE Second\n* TODO Third\n")
    cli("tidy", plan, "--archive", "0", "--apply")
    replace(plan, "First\n", "First\nA note.\n** TODO New\n")
    cli("undo")
    assert plan.read_text() == "* TODO First\nA note.\n** TODO New\n* DONE Second\n* TODO Third\n"


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("command", ["compress --archive", "tidy --archive 0"])
def test_restore_keeps_to_the_files_own_tasks(cli, write, home, config, shared, command):
    if shared:
        config(f'archive_location = "{home}/all.org_archive::"')
    texts = {name: f"* TODO Week\n** DONE Of {name}\n** TODO Open\n" for name in "ab"}
    plans = {name: write(text, f"{name}/todo.org") for name, text in texts.items()}
    for plan in plans.values():
        cli(*command.split(), plan, "--apply")
    cli("restore", plans["b"], "--task", "Week", "--apply")
    assert "Of b" in plans["b"].read_text() and "DONE Of a" not in plans["b"].read_text()
    cli("restore", home, "--task", f"{plans['a']}:1", "--apply")
    assert "** DONE Of a" in plans["a"].read_text()


def test_restore_works_in_a_folder_that_was_moved(cli, write, home):
    text = "* TODO Week\n** DONE One\n** TODO Open\n"
    cli("compress", write(text, "old/todo.org"), "--archive", "--apply")
    (home / "old").rename(home / "new")
    cli("restore", home, "--apply")
    assert (home / "new/todo.org").read_text() == text


def test_restore_tells_headings_of_one_title_apart(cli, write):
    text = "* TODO Week\n** DONE One\n** TODO a\n* TODO Week\n** DONE Two\n** TODO b\n"
    plan = write(text)
    for line in (4, 1):
        cli("compress", plan, "--archive", "--task", f"{plan}:{line}", "--apply")
    cli("restore", plan, "--apply")
    assert plan.read_text() == text
    cli("tidy", plan, "--archive", "0", "--apply")
    assert "the same path" in cli("restore", plan, "--task", f"{plan}:1", "--apply").out
    assert "DONE" not in plan.read_text()


def test_restore_skips_the_levels_that_were_skipped(cli, write):
    text = "* TODO House\n**** DONE Gutters\n*** DONE Drains\n** TODO Roof\n"
    plan = write(text)
    cli("compress", plan, "--archive", "--apply")
    assert "DONE" not in plan.read_text()
    cli("restore", plan, "--apply")
    assert plan.read_text() == text


def test_links_in_files_that_were_not_named_are_mended(write):
    plan, target = write("* TODO Call\n"), write("* Later\n", "later.org")
    notes = write("* Notes\n[[file:../plan.org::*Call][the call]]\n", "sub/notes.org")
    workspace = Workspace(Config())
    forest = workspace.snapshot([plan, target]).forest
    task = forest.files[plan].nodes[1]
    move = propose("refile", task, "", [Move(ref(task), ref(forest.files[target].root))])
    revisions = check(forest, [move], datetime.now(), True, others=lambda: [workspace.load(notes)])
    texts = {revision.after.path: revision.after.text for revision in revisions}
    assert texts[notes] == "* Notes\n[[file:../later.org::*Call][the call]]\n"


EXPORT = "(progn (require 'ox-ascii) (org-export-as 'ascii nil nil t '(:with-toc nil)))"


def test_an_attachment_under_a_timestamp_id_still_opens(cli, write, home):
    plan = case(write, "meaning/attachment.org")
    attached = write("text", "data/202601/01T101010.123456/f.txt")
    cli("tidy", plan, "--match", "ATTACH", "--refile", write("* Other\n", "sub/b.org"), "--apply")
    assert ask([home / "sub/b.org"], "links") == [[str(attached)]]


def test_includes_lead_to_the_same_text(cli, write, home):
    write("Included words.\n", "part one.txt")
    book = write('#+INCLUDE: "plan.org::*Chapter" :only-contents t\n', "book.org")
    write('* Chapter :x:\n#+INCLUDE: "part one.txt" example\n* Rest\n')
    other = write("* Other\n", "sub/b.org")
    cli("tidy", home, "--match", "x", "--refile", other, "--apply")
    assert '"sub/b.org::*Chapter"' in book.read_text()
    assert all("Included words." in text for text in ask([book, other], "value", EXPORT))


@pytest.mark.parametrize(
    "rule",
    ["--archive 0", "--split 1", "--rename-tag draft=wip", "--rename-tag gate=door"],
)
def test_the_export_and_the_blocker_stay(cli, write, home, rule):
    plan = case(write, "meaning/excluded.org")
    original = write(plan.read_bytes(), "../original.org")
    result = cli.json("tidy", plan, *rule.split(), "--apply")
    assert result["applied"] == ("rename" in rule)
    before, after = ask([original, plan], "value", EXPORT)
    assert before == after and "Close the books" in cli("tree", home, "--blocked").out


@pytest.mark.parametrize(
    ("text", "rule"),
    [
        ("#+EXCLUDE_TAGS: draft\n* TODO Fee :draft:x:\n", "--match x --refile other.org"),
        ("* TODO Fee :noexport:\n", "--rename-tag noexport=hidden"),
        ("* Shown :export:x:\n* Not shown\n", "--match x --refile new.org"),
        ("* Shown :export:\n* Not shown :x:\n", "--match x --refile other.org"),
    ],
)
def test_what_the_export_left_out_stays_out(cli, write, text, rule):
    plan = write(text)
    write("* Other\n", "other.org")
    assert "become part of the export" in cli("tidy", plan, *rule.split(), "--apply", code=2).err
    assert plan.read_text() == text


def test_a_tag_that_is_not_inherited_is_not_carried_along(cli, write):
    variables = '# Local Variables:\n# org-tags-exclude-from-inheritance: ("project")\n# End:\n'
    plan = write(f"* House :project:home:\n** TODO Roof :x:\n* Later\n{variables}")
    cli("tidy", plan, "--match", "x", "--refile", "plan.org::Later", "--apply")
    assert cli.json("tree", plan)["headlines"][-1]["tags"] == ["x", "home"]
    assert plan.read_text().endswith(variables)


def test_a_rename_reaches_dependencies_and_inline_tasks(cli, write):
    text = """#+TODO: TODO {k} | DONE
* {k} First :{t}:
{stars} {k} Aside :{t}:
* TODO Second
:PROPERTIES:
:BLOCKER: match("+{t}-gates+TODO=\\"{k}\\"/{k}" file) previous-sibling has-tags?("{t}")
:BLOCKER+: siblings("+{t}") todo-state?({k})
:TRIGGER: next-sibling todo!({k}) tag!("a:{t}") set-property!("gate" "NEXT")
:END:
The gate is NEXT.
"""
    plan = write(text.format(k="NEXT", t="gate", stars=INLINE))
    cli("tidy", plan, "--rename-tag", "gate=door", "--rename-keyword", "NEXT=SOON", "--apply")
    assert plan.read_text() == text.format(k="SOON", t="door", stars=INLINE)


def test_a_rename_that_a_pattern_would_miss_is_refused(cli, write):
    plan = write('* TODO A :gate:\n* TODO B\n:PROPERTIES:\n:BLOCKER: match("{^ga}" file)\n:END:\n')
    assert "no longer wait" in cli("tidy", plan, "--rename-tag", "gate=door", "--apply", code=2).err


def test_code_keeps_its_header_arguments(cli, write):
    plan = write("""
        #+PROPERTY: header-args :results silent
        * Work
        :PROPERTIES:
        :header-args:sh: :var a=1
        :END:
        ** TODO Run :x:
        :PROPERTIES:
        :header-args+: :exports none
        :END:
        #+begin_src sh
        true
        #+end_src
        """)
    original, other = write(plan.read_bytes(), "../original.org"), write("* Other\n", "other.org")
    cli("tidy", plan, "--match", "x", "--refile", other, "--apply")
    arguments = (
        """(progn (search-forward "true") (format "%S" (nth 2 (org-babel-get-src-block-info t))))"""
    )
    before, after = ask([original, other], "value", arguments)
    assert before == after and "silent" in after and "a=1" in after


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("#+begin_src sh :tangle yes\ntrue\n#+end_src\n", "tangled"),
        ("#+begin_src sh :dir build\ntrue\n#+end_src\n", ":dir lead elsewhere"),
        ("#+CALL: setup()\n* Code\n#+NAME: setup\n#+begin_src sh\ntrue\n#+end_src\n", "uses setup"),
    ],
)
def test_code_that_is_tied_to_its_file_stays(cli, write, body, reason):
    plan, other = write(f"* TODO Run :x:\n{body}"), write("* Other\n", "sub/other.org")
    assert reason in cli("tidy", plan, "--match", "x", "--refile", other, "--apply", code=2).err


VARIABLES = "# Local Variables:\n# fill-column: 60\n# End:\n"


@pytest.mark.parametrize("heading", ["", "* COMMENT Settings\n"])
@pytest.mark.parametrize("rule", ["--sort title", "--match x --refile plan.org", "--archive 0"])
def test_local_variables_stay_last(cli, write, home, heading, rule):
    plan = write(f"#+ARCHIVE: ::* Old\n* DONE C\n* TODO B\n* TODO A\n{heading}{VARIABLES}")
    write("* TODO Arrives :x:\n", "other.org")
    before = files_in(home)
    assert cli.json("tidy", home, *rule.split(), "--apply")["applied"]
    assert plan.read_text().endswith(heading + VARIABLES) and plan.read_text().count("End:") == 1
    cli("undo")
    assert files_in(home) == before


def test_an_archive_in_the_file_gets_the_tags_as_in_org_and_gives_them_back(cli, write):
    text = "#+ARCHIVE: ::* Old\n* TODO Trip :home:\n** DONE Pack :x:\n** TODO Go\n* Old\n"
    plan = write(text)
    cli("compress", plan, "--archive", "--apply")
    assert "** DONE Pack :home:x:\n" in plan.read_text()
    cli("restore", plan, "--apply")
    assert plan.read_text() == text


@pytest.mark.parametrize("agenda", ["plan.org", "."])
def test_a_split_never_takes_tasks_out_of_the_agenda(cli, write, home, agenda):
    plan = case(write, "meaning/split.org")
    save_setups([read_setup({"paths": [str(home / agenda)]})], ())
    said = cli("tidy", plan, "--split", "1", "--apply").out
    assert ("out of the agenda" in said) == (agenda == "plan.org")
    assert len(files_in(home)) == (1 if agenda == "plan.org" else 3)


def test_the_files_of_a_split_keep_the_files_variables(cli, write, home):
    first_line = "# -*- tab-width: 3 -*-\n"
    plan = write(f"{first_line}* One\n** TODO a\n* Two\n{VARIABLES}")
    cli("tidy", plan, "--split", "1", "--apply")
    text = (home / "plan-one.org").read_text()
    assert text.startswith(first_line) and text.endswith(f"** TODO a\n{VARIABLES}")


def test_restore_follows_a_childs_own_archive_and_leaves_older_entries(cli, write):
    kept = (
        "** DONE Own\n:PROPERTIES:\n:ARCHIVE: other.org_archive::* Elsewhere\n:END:\n** TODO Open\n"
    )
    plan = write(f"* TODO Trip\n** DONE Long ago :old:\n{kept}")
    cli("tidy", plan, "--archive", "0", "--match", "old", "--apply")
    cli("compress", plan, "--archive", "--today", "2030-01-01", "--apply")
    assert "DONE" not in plan.read_text()
    cli("restore", plan, "--apply")
    assert plan.read_text() == f"* TODO Trip\n{kept}"


def test_an_archive_heading_gets_the_stars_that_were_asked_for(cli, write, home):
    for title in ("One", "Two"):
        plan = write(f"#+ARCHIVE: done.org::** Finished\n* DONE {title}\n")
        cli("tidy", plan, "--archive", "0", "--apply")
    lines = (home / "done.org").read_text().splitlines()
    assert [line for line in lines if line[:1] == "*"] == [
        "** Finished",
        "*** DONE One",
        "*** DONE Two",
    ]


def test_a_rename_reaches_inactive_subtrees_and_minds_outside_groups(cli, write):
    plan = write("* A :urgent:\n* Old :ARCHIVE:\n** B :urgent:\n* COMMENT C :urgent:\n")
    cli("tidy", plan, "--rename-tag", "urgent=now", "--apply")
    assert plan.read_text().count(":now:") == 3
    write("#+TAGS: [ job : work ]\n", "setup.txt")
    plan = write("#+SETUPFILE: setup.txt\n* A :work:\n")
    assert "tag group job" in cli("tidy", plan, "--rename-tag", "work=x", "--apply", code=2).err


def test_links_of_every_form_follow_a_move_and_quoted_ones_stay(cli, write, home):
    notes = write("text", "shared/my notes.txt")
    quoted = "=[[file:a.txt]]= and ~file:b.txt~\n: file:c.txt\n"
    links = "[[shelf:my notes.txt]] <file:shared/my notes.txt> [[file+emacs:shared/my notes.txt]]\n"
    settings = "#+ARCHIVE: old/done.org::\n#+LINK: shelf file:shared/%s\n"
    cli("tidy", write(f"{settings}* DONE Read\n{links}{quoted}"), "--archive", "0", "--apply")
    assert (home / "old/done.org").read_text().endswith(quoted)
    assert ask([home / "old/done.org"], "links") == [[str(notes)] * 3]


def test_a_move_follows_the_destinations_startup_options(cli, write):
    plan, other = (
        write("* TODO Call :x:\n"),
        write("#+STARTUP: odd logrefile\n* Later\n", "other.org"),
    )
    cli("tidy", plan, "--match", "x", "--refile", "other.org::Later", "--apply")
    assert "\n*** TODO Call" in other.read_text() and "- Refiled on [" in other.read_text()


def test_a_merge_does_not_lengthen_a_footnote(cli, write):
    plan = write("* TODO Call\nSee[fn:1].\n\n[fn:1] Note.\n* TODO Call\nMore.\n")
    cli("tidy", plan, "--merge", "--apply")
    assert plan.read_text().endswith("More.\n\n[fn:1] Note.\n")


def test_links_into_and_out_of_an_archive_survive_later_moves(cli, write, home):
    plan = write("""
        #+TODO: TODO | KILL
        * KILL Pay
        [[*Plan]] and [[(here)]]
        * TODO Plan :x:
        [[*Pay]]
        #+begin_src sh -n
        true (ref:here)
        #+end_src
        """)
    cli("tidy", plan, "--archive", "0", "--apply")
    cli("tidy", plan, "--match", "x", "--refile", "other.org", "--apply")
    follow = "(let ((enable-local-variables :safe)) (oracle-links))"
    found = ask([home / "plan.org_archive", home / "other.org"], "value", follow)
    assert found == [["Plan", "Plan"], ["Pay"]]


def test_a_top_level_task_comes_back_from_its_own_archive(cli, write):
    text = "* DONE Own\n:PROPERTIES:\n:ARCHIVE: other.org_archive::\n:END:\n"
    plan = write(text)
    assert cli.json("compress", plan, "--archive", "--apply")["applied"]
    cli("restore", plan, "--apply")
    assert plan.read_text() == text


def test_restore_tells_apart_two_archivings_of_one_minute(cli, write, monkeypatch):
    class Stopped(datetime):
        @classmethod
        def now(cls, tz=None):
            return datetime(2027, 1, 4, 12)

    monkeypatch.setattr("orgagent.agent.session.datetime", Stopped)
    plan = write("* TODO Trip\n** TODO Dropped\n** DONE Booked\n** TODO Pack\n")
    edit(cli, plan, op="archive", task="Trip", children=["Dropped"])
    cli("compress", plan, "--archive", "--apply")
    cli("restore", plan, "--apply")
    assert plan.read_text() == "* TODO Trip\n** DONE Booked\n** TODO Pack\n"


def test_a_tag_that_a_setup_file_gives_is_not_renamed(cli, write):
    write("#+FILETAGS: :work:\n", "common.setup")
    plan = write("#+SETUPFILE: common.setup\n* TODO Call :work:\n")
    assert "rename it there first" in cli("tidy", plan, "--rename-tag", "work=job", code=2).err


@pytest.mark.parametrize("macro", ["{{{title}}}", "{{{keyword(TITLE)}}}"])
@pytest.mark.parametrize(("title", "code"), [("Trip", 0), ("House", 2)])
def test_a_macro_moves_only_to_where_it_says_the_same(cli, write, macro, title, code):
    plan = write(f"#+TITLE: Trip\n* Pack\nFor {macro}.\n")
    other = write(f"#+TITLE: {title}\n* Later\n", "other.org")
    edit(cli, plan, other, op="move", task="Pack", to="Later", code=code)
    assert (macro in other.read_text()) == (code == 0)


def test_a_refile_is_logged_if_emacs_would_log_it(cli, write, home):
    plan = write("* Pack\n* Later\n")
    save_setups([read_setup({"paths": [str(home)], "log_refile": "time"})], ())
    edit(cli, plan, op="move", task="Pack", to="Later")
    assert "** Pack\n- Refiled on [" in plan.read_text()


def test_a_cookie_counts_inline_tasks_where_there_are_no_subtasks(cli, write):
    plan = write(f"* Chapter [/]\n{INLINE} DONE Cite\nText.\n{INLINE} TODO Draw\n")
    cli("tidy", plan, "--cookies", "--apply")
    assert plan.read_text().startswith("* Chapter [1/2]\n")


def test_an_inline_task_does_not_move_to_where_its_keyword_is_unknown(cli, write):
    plan = write(f"* Chapter\n{INLINE} TODO Cite\n")
    other = write("#+TODO: OPEN | SHUT\n* Later\n", "other.org")
    refusal = edit(cli, plan, other, op="move", task="Chapter", to="Later", code=2)
    assert "lacks the keyword TODO of its inline task" in refusal.err


@pytest.mark.parametrize(("agenda", "code"), [("plan.org", 2), (".", 0)])
def test_a_linked_id_stays_where_org_id_looks(cli, write, home, agenda, code):
    plan = write("* Pack :go:\n:PROPERTIES:\n:ID: pack-1\n:END:\n* Leave\nAfter [[id:pack-1]].\n")
    save_setups([read_setup({"paths": [str(home / agenda)]})], ())
    cli("tidy", plan, "--match", "go", "--refile", "new.org", "--apply", code=code)
    assert (home / "new.org").exists() == (code == 0)


def test_a_cookie_for_all_headlines_counts_them_at_every_depth(cli, write, home):
    plan = write("* Book [/]\n** DONE Chapter\n*** Section\n")
    setup = {"paths": [str(home)], "provide_todo_statistics": "all-headlines"}
    save_setups([read_setup(setup)], ())
    cli("tidy", plan, "--cookies", "--apply")
    assert plan.read_text().startswith("* Book [1/2]\n")


def test_a_linked_id_is_not_archived_to_a_file_that_nothing_would_name(cli, write):
    drawer = ":PROPERTIES:\n:ID: pack-1\n:ARCHIVE: other.org_archive::\n:END:\n"
    plan = write(f"* DONE Pack\n{drawer}* Leave\nAfter [[id:pack-1]].\n")
    assert "org-id would not find pack-1" in cli("tidy", plan, "--archive", "0", "--apply").out
    assert "* DONE Pack" in plan.read_text()


def test_attachments_follow_to_a_file_with_another_attachment_folder(cli, write):
    write("scan", "files/ab/cdefgh/scan.txt")
    variables = '# -*- org-attach-id-dir: "files/" -*-\n'
    plan = write(f"{variables}* Pack :ATTACH:\n:PROPERTIES:\n:ID: abcdefgh\n:END:\n")
    other = write("* Later\n", "other.org")
    edit(cli, plan, other, op="move", task="Pack", to="Later")
    assert ":DIR:      files/ab/cdefgh\n" in other.read_text()


@pytest.mark.parametrize(("kept", "code"), [("todo", 2), ("nil", 2), ("done", 0)])
def test_a_task_that_the_export_options_leave_out_stays_out(cli, write, kept, code):
    plan = write(f"#+OPTIONS: toc:nil tasks:{kept}\n* DONE Fee\n")
    other = write("* Later\n", "other.org")
    edit(cli, plan, other, op="move", task="Fee", to="Later", code=code)
    assert ("Fee" in other.read_text()) == (code == 0)
