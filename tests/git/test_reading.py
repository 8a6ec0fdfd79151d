"""Reading a repository: it runs nothing, changes nothing, leaks nothing, and is done once."""

import shutil
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from orgagent.git.history import GitHistory, whole_history
from orgagent.git.replay import Replay
from orgagent.plan.git_dates import NO_DATES, GitDates
from orgagent.plan.public_view import public_view
from orgagent.workspace.user_dirs import cache_folder
from tests.support.repository import Repo

FEB = date(2026, 2, 1)


@pytest.fixture
def repo(repo):
    repo.commit("2026-01-01", "* TODO Paint\n* TODO Oil\n* TODO Sand\n")
    repo.commit(FEB, "* DONE Paint\n* TODO Oil\n* TODO Sand\n")
    return repo


@pytest.fixture
def replayed(monkeypatch):
    """The days of the versions that were read."""
    days = []
    add_versions = Replay.add_versions

    def noting(self, versions):
        days.extend(str(version.commit.day) for version in versions)
        add_versions(self, versions)

    monkeypatch.setattr(Replay, "add_versions", noting)
    return days


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def tripwire(tmp_path):
    """A program that leaves a file beside itself when it runs."""
    program = tmp_path / "program"
    program.write_text('#!/bin/sh\ntouch "$0.ran"\nexit 1\n')
    program.chmod(0o755)
    return program


def test_each_commit_is_read_once(repo, replayed):
    repo.dates()
    repo.commit("2026-03-01", "* DONE Paint\n* DONE Oil\n* TODO Sand\n")
    repo.commit("2026-04-01")
    assert repo.closings() == ["2026-02-01", "2026-03-01"]
    assert replayed == ["2026-01-01", "2026-02-01", "2026-03-01"]


def test_a_rewritten_history_is_read_again(repo):
    repo.dates()
    repo.git("reset", "--soft", "HEAD^")
    assert repo.closings() == []
    repo.commit("2026-03-01")
    assert repo.closings() == ["2026-03-01"]


def test_a_forest_that_is_kept_learns_of_a_commit(repo):
    repo.write("* DONE Paint\n* DONE Oil\n* TODO Sand\n")
    forest = repo.forest()
    oil = forest.roots[0].children[1]
    assert GitHistory(forest).dates(oil).closed is None
    repo.commit("2026-03-01")
    before = whole_history(forest)
    assert before.dates(oil).closed == date(2026, 3, 1)
    repo.commit("2026-04-01")
    after = GitHistory(forest)
    after.read(forest.files.values())
    assert after.version == before.version


def test_a_damaged_or_unwritable_cache_does_no_harm(repo):
    repo.dates()
    for path in contents(cache_folder()):
        path.write_text('{"basis": ')
    assert repo.closings() == [str(FEB)]
    shutil.rmtree(cache_folder())
    cache_folder().write_text("")
    assert repo.closings() == [str(FEB)]


@pytest.mark.parametrize("lack", ["program", "repository", "commits", "objects"])
def test_without_git_nothing_is_known(repo, monkeypatch, lack):
    if lack == "program":
        monkeypatch.setenv("PATH", "")
    elif lack == "objects":
        blob = repo.git("rev-parse", "HEAD^:plan.org")
        (repo.folder / ".git/objects" / blob[:2] / blob[2:]).unlink()
    else:
        shutil.rmtree(repo.folder / ".git")
    if lack == "commits":
        repo.git("init")
    assert set(repo.dates().values()) == {NO_DATES}


def test_a_repository_runs_no_program_and_is_not_changed(repo, tmp_path):
    program = tripwire(tmp_path)
    repo.write("* diff=own filter=own\n", ".gitattributes")
    repo.git("mv", "plan.org", "new.org")
    repo.commit("2026-03-01")
    header, _, message = repo.git("cat-file", "commit", "HEAD").partition("\n\n")
    signature = "gpgsig -----BEGIN PGP SIGNATURE-----\n \n -----END PGP SIGNATURE-----"
    (tmp_path / "commit").write_text(f"{header}\n{signature}\n\n{message}\n")
    repo.git("update-ref", "HEAD", repo.git("hash-object", "-wtcommit", tmp_path / "commit"))
    for hook in ("post-index-change", "reference-transaction", "pre-auto-gc"):
        (repo.folder / ".git/hooks" / hook).symlink_to(program)
    programs = """core.fsmonitor core.pager pager.log diff.external diff.own.textconv gpg.program
        diff.own.command filter.own.clean filter.own.smudge filter.own.process"""
    settings = dict.fromkeys(programs.split(), program)
    settings |= dict.fromkeys(["log.showSignature", "log.follow", "diff.relative"], "true")
    settings |= {"color.ui": "always", "log.showRoot": "false", "i18n.logOutputEncoding": "UTF-16"}
    for name, value in settings.items():
        repo.git("config", name, value)
    before = contents(repo.folder)
    assert repo.dates(repo.folder / "new.org")["Paint"].closed == FEB
    assert contents(repo.folder) == before
    assert not program.with_suffix(".ran").exists()


def test_a_partial_clone_fetches_nothing(repo, tmp_path):
    program = tripwire(tmp_path)
    repo.git("config", "uploadpack.allowFilter", "true")
    repo.git("clone", "--filter=blob:none", repo.folder.as_uri(), tmp_path / "clone")
    clone = Repo(tmp_path / "clone")
    clone.git("config", "remote.origin.uploadpack", program)
    clone.git("config", "protocol.file.allow", "always")
    assert clone.closings() == []
    assert not program.with_suffix(".ran").exists()


def test_the_cache_holds_no_text(repo):
    repo.commit("2026-03-01", "* TODO Oil\n* TODO Sand\n* TODO Biopsy :private:\nAt the clinic\n")
    repo.commit("2026-04-01", "* TODO Oil\n* TODO Sand\n")
    assert repo.closings() == [str(FEB), "2026-04-01"]
    (cached,) = contents(cache_folder()).values()
    assert not any(word in cached.lower() for word in (b"biopsy", b"clinic", b"oil", b"plan"))
    assert cache_folder().stat().st_mode & 0o077 == 0


def test_the_public_view_tells_only_when_a_private_task_closed(repo):
    repo.commit("2026-03-01", "* DONE Paint :private:\n* TODO Oil\n* TODO Sand\n")
    view = public_view(repo.forest())
    assert GitHistory(view).dates(view.roots[0].children[0]) == GitDates(closed=FEB)


ENTRIES = st.tuples(
    st.sampled_from(["*", "**"]),
    st.sampled_from(["TODO", "DONE", "OLD", ""]),
    st.sampled_from(["Paint", "Paint it", "Oil", "Sand", ""]),
    st.sampled_from(["", "\n#+TODO: A | OLD", "\nSCHEDULED: <2026-05-01>", "\r", "\n*\n**bold"]),
).map(lambda parts: "{} {} {}{}\n".format(*parts))


@settings(max_examples=15)
@given(st.lists(st.lists(ENTRIES, max_size=5).map("".join), min_size=2, max_size=4))
def test_reading_commit_by_commit_gives_what_reading_at_once_does(tmp_path_factory, texts):
    repo = Repo(tmp_path_factory.mktemp("repo"))
    for month, text in enumerate(texts, 1):
        repo.commit(date(2026, month, 1), text.encode())
        bit_by_bit = repo.dates(), repo.closings()
    shutil.rmtree(cache_folder(), ignore_errors=True)
    assert (repo.dates(), repo.closings()) == bit_by_bit
