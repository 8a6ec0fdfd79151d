"""What the journal knows of a file stays with it when it is renamed under the daemon."""

from pathlib import Path

from orgagent.change.journal import Journal
from orgagent.workspace import user_dirs
from tests.support import wait_for

DEAD = "* DONE Gone :cancelled:\n** TODO Left\n"


def rename(path, name):
    new = path.rename(path.with_name(name))
    journal = Journal(user_dirs.state_folder())
    wait_for(lambda: (str(new),) in journal.query("SELECT path FROM files"))
    return new


def test_a_claim_stays_with_a_renamed_file(cli, watch, write, home):
    plan = write("* TODO One\n* TODO Two\n")
    watch(home)
    handle = cli.json("claim", home, "--agent", "a")["task"]
    renamed = rename(plan, "new.org")
    assert "[open] Two" in cli("claim", home, "--agent", "b").out
    cli(
        "report",
        home,
        "--agent",
        "a",
        "--task",
        handle,
        "--failed",
        "--note",
        "no paint",
        "--apply",
    )
    assert "no paint" in renamed.read_text().partition("Two")[0]


def test_rejections_proposals_and_undo_stay_with_a_renamed_file(cli, watch, write, home):
    plan = write(DEAD + "** TODO Second\n** TODO Third\n")
    watch(home)
    cli("prune", plan, "--queue")
    cli("review", "--reject", 1, "--accept", 2)
    renamed = rename(plan, "new.org")
    assert [each["title"] for each in cli.json("review")["proposals"]] == ["Third"]
    assert [each["title"] for each in cli.json("prune", renamed)["proposals"]] == ["Third"]
    cli("undo", renamed)
    assert "TODO Second" in renamed.read_text()
    assert cli.json("prune", renamed)["rejected_before"] == 2


def test_proposals_outlast_a_moment_without_their_file(cli, write):
    plan = write(DEAD)
    cli("prune", plan, "--queue")
    backup = plan.rename(plan.with_name("plan.org~"))
    assert cli.json("review")["proposals"] == []
    backup.rename(plan)
    assert [each["title"] for each in cli.json("review")["proposals"]] == ["Left"]


def test_a_rename_that_is_noticed_twice_counts_once():
    journal = Journal(user_dirs.state_folder())
    for _ in range(2):
        journal.rename_file(Path("/a.org"), Path("/b.org"))
    assert journal.identities().path_of("/a.org") == "/b.org"


def test_a_new_file_at_the_old_path_inherits_nothing(cli, watch, write, home):
    plan = write(DEAD)
    watch(home)
    cli("prune", plan, "--queue")
    cli("review", "--reject-all")
    renamed = rename(plan, "new.org")
    assert len(cli.json("prune", write(DEAD))["proposals"]) == 1
    assert cli.json("prune", renamed)["proposals"] == []


def test_no_two_files_share_an_identity():
    journal = Journal(user_dirs.state_folder())
    paths = [Path(f"/{name}.org") for name in "abc"]
    for old, new in ((0, 1), (1, 0), (0, 2), (0, 1), (2, 0)):
        moved = journal.identities().identity_of(paths[old])
        journal.rename_file(paths[old], paths[new])
        identities = journal.identities()
        assert identities.identity_of(paths[new]) == moved
        assert [Path(identities.path_of(identities.identity_of(path))) for path in paths] == paths
