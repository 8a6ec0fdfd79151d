"""The manual's commands run, its links lead somewhere, and it names every command and setting."""

import re
import subprocess

import pytest

from orgagent import commands
from orgagent.workspace.config import ConfigFile
from tests.manual import BLOCK, with_real_output
from tests.support import ORGAGENT, ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_the_examples_run_and_print_what_the_page_shows(page, home):
    assert with_real_output(page, home) == page.read_text(), "see tests/manual.py"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", page.read_text(), flags=re.DOTALL)
    for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / name if name else page
        assert target.exists(), name
        titles = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE) if anchor else []
        assert not anchor or anchor in [
            re.sub(r"[^\w-]", "", title.lower().replace(" ", "-")) for title in titles
        ]


def test_every_command_setting_and_page_is_listed(cli):
    listing, settings, readme = (
        (ROOT / name).read_text() for name in ("docs/commands.md", "docs/config.md", "README.md")
    )
    shown = cli("--help").out
    assert [
        name for name in commands.NAMES if f"`{name}`" not in listing or f"  {name} " not in shown
    ] == []
    assert [
        name for name in ConfigFile.__struct_fields__ if not re.search(rf"`\[?{name}\b", settings)
    ] == []
    assert [page.name for page in ROOT.glob("docs/*.md") if f"docs/{page.name}" not in readme] == []


@pytest.mark.parametrize(
    ("words", "offered"),
    [("comp", "compress"), ("why --mo", "--mode"), ("why --mode wa", "walkthrough")],
)
def test_the_shell_completes(monkeypatch, words, offered):
    for name, value in (
        ("_ORGAGENT_COMPLETE", "bash_complete"),
        ("COMP_WORDS", f"orgagent {words}"),
    ):
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("COMP_CWORD", str(len(words.split())))
    assert subprocess.check_output([ORGAGENT], text=True).split() == [f"plain,{offered}"]
