"""Moves between files keep the letters that real Emacs shows, or are refused with the cause."""

import json
import os
from pathlib import Path

import pytest

from orgagent.workspace import atomic_write
from orgagent.workspace.encoding import decoded
from tests.support import CASES, ROOT, emacs, lisp
from tests.support.faults import files_in

UTF8 = "* Später\n"
SAMPLES = {
    "cp1251-dos": "Купить краску",
    "cyrillic-koi8": "Купить краску",
    "latin-2": "Žluťoučký kůň",
    "iso-latin-9": "Œuvre à 20 €",
    "greek-iso-8bit": "Καλημέρα",
    "japanese-shift-jis": "塗料を買う",
    "euc-japan": "塗料を買う",
    "chinese-gbk": "买油漆",
    "mac-roman": "Größe",
}


def ask(files, function="shown", *arguments):
    """What a function of tests/emacs/moves.el returns in each file."""
    output = Path.cwd().parent / "answers.json"
    call = f"(lambda () (oracle-{function} {' '.join(map(lisp, arguments))}))"
    loads = ["-l", ROOT / "tests/emacs/oracle.el", "-l", ROOT / "tests/emacs/moves.el"]
    emacs(*loads, "--eval", f"(apply #'oracle-run {call} {lisp(output)} {lisp(list(files))})")
    return json.loads(output.read_text())


def test_a_declared_coding_decides_for_reading_writing_and_archives(cli, write, home):
    plans = {}
    for coding, title in SAMPLES.items():
        body = f"* DONE {title}\n* TODO Other\n"
        top = f"# -*- coding: {coding} -*-\n{body}"
        bottom = f"{body}# Local Variables:\n# coding: {coding}\n# End:\n"
        for place, text in (("top", top), ("bottom", bottom)):
            plans[write(text, f"{coding}-{place}.org")] = title
    rewrite = """(let ((text (decode-coding-string (with-temp-buffer
        (insert-file-contents-literally file) (buffer-string)) 'utf-8)))
        (with-temp-file file (insert text)))"""
    emacs("--eval", f"(dolist (file {lisp(list(plans))}) {rewrite})")  # Emacs encodes by the line
    before = files_in(home)
    assert all(title.encode() not in before[plan.name] for plan, title in plans.items())
    read = {
        each["file"]: each["title"] for each in cli.json("tree", home)["headlines"] if each["done"]
    }
    assert read == {str(plan): title for plan, title in plans.items()}
    cli("tidy", home, "--archive", "0", "--apply")
    shown = ask([f"{plan}_archive" for plan in plans])
    assert all(
        f"* DONE {title}\n" in text for title, text in zip(plans.values(), shown, strict=True)
    )
    cli("undo")
    assert files_in(home) == before


@pytest.mark.parametrize("case", ["cp1251.org", "stray-byte.org"])
@pytest.mark.parametrize("exists", [False, True])
@pytest.mark.parametrize("how", ["archive", "refile"])
def test_emacs_shows_the_same_letters_where_text_goes(cli, write, home, case, exists, how):
    plan = write((CASES / "harm" / case).read_bytes())
    target = home / ("plan.org_archive" if how == "archive" else "other.org")
    if exists:
        write(UTF8, target.name)
    before = files_in(home)
    rule = ["--archive", "0"] if how == "archive" else ["--match", "/DONE", "--refile", target]
    cli("tidy", plan, *rule, "--apply")
    left, arrived = ask([plan, target])
    if case == "cp1251.org":
        assert "Купить краску" in arrived and "Дневник" in left
    else:
        assert (
            "Öfen prüfen" in arrived and "zahlt 20 €" in arrived and "Tür\npasted: caf\\351" in left
        )
    assert (UTF8 in arrived) == exists
    cli("undo")
    assert files_in(home) == before


def test_a_stray_byte_moves_only_to_a_file_that_declares_its_coding(cli, write, home):
    plan = write((CASES / "harm/stray-byte.org").read_bytes())
    refile = ("tidy", plan, "--match", "/TODO", "--apply", "--refile")
    assert "the byte 0xe9, which is not utf-8" in cli(*refile, write(UTF8, "other.org"), code=2).err
    cli(*refile, "new.org")
    assert "Tür\n" in (shown := ask([home / "new.org"])[0]) and "caf\\351" in shown
    cli("undo")
    assert plan.read_bytes() == (CASES / "harm/stray-byte.org").read_bytes()


@pytest.mark.parametrize(
    "data",
    [
        "* DONE Купить краску и кисти\n".encode("cp1251"),
        "* DONE Öfen prüfen\n".encode() + b"* caf\xe9\n",
    ],
    ids=["code page", "stray byte"],
)
def test_guessed_letters_move_only_as_the_same_bytes(cli, write, home, data):
    plan, other = write(data), write(UTF8, "other.org")
    refused = cli("tidy", plan, "--match", "/DONE", "--refile", other, "--apply", code=2)
    assert "plan.org is not UTF-8" in refused.err and plan.read_bytes() == data
    cli("tidy", plan, "--archive", "0", "--apply")
    assert data.split(b"\n")[0] in (home / "plan.org_archive").read_bytes()


def test_latin_1_moves_as_emacs_reads_it(cli, write):
    plan, other = write("* DONE Größe prüfen\n".encode("latin-1")), write(UTF8, "other.org")
    cli("tidy", plan, "--match", "/DONE", "--refile", other, "--apply")
    assert "Größe prüfen" in other.read_text()


def test_each_new_archive_takes_the_format_of_its_own_plan(cli, write, home):
    write("* DONE Größe prüfen\r\n".encode("latin-1"), "a.org")
    write("* DONE Größe prüfen\n", "b.org")
    cli("tidy", home, "--archive", "0", "--apply")
    assert "prüfen\r\n".encode("latin-1") in (home / "a.org_archive").read_bytes()
    assert "prüfen\n".encode() in (home / "b.org_archive").read_bytes()


def test_without_a_swap_a_save_just_before_the_rename_is_kept(cli, write, home, monkeypatch):
    plan = write("* Trip [0/1]\n** DONE Pack\n")
    saves = ["* Trip [0/1]\n** DONE Pack\ntyped\n"]

    def rename(path, target, real=Path.rename):
        if path == plan and saves:
            write(saves.pop(), "saved").replace(plan)
        return real(path, target)

    monkeypatch.setattr(atomic_write, "_RENAME", "no_such_call")
    monkeypatch.setattr(Path, "rename", rename)
    cli("tidy", plan, "--apply")
    assert files_in(home) == {"plan.org": b"* Trip [1/1]\n** DONE Pack\ntyped\n"}


def test_without_swaps_or_links_a_write_is_refused(cli, write, home, monkeypatch):
    def link(*_):
        raise PermissionError(1, "Operation not permitted")

    plan = write("* Trip [0/1]\n** DONE Pack\n")
    monkeypatch.setattr(atomic_write, "_RENAME", "no_such_call")
    monkeypatch.setattr(os, "link", link)
    assert "neither swap nor link" in cli("tidy", plan, "--apply", code=2).err
    assert files_in(home) == {"plan.org": b"* Trip [0/1]\n** DONE Pack\n"}


@pytest.mark.parametrize(
    ("title", "subset", "superset"),
    [
        ("내일 아침까지 보고서를 작성하고 팀장님께 보내기", "euc_kr", "cp949"),
        ("ต้องส่งรายงานให้หัวหน้าภายในวันพรุ่งนี้", "tis-620", "cp874"),
    ],
)
def test_an_undeclared_code_page_is_taken_for_its_wider_form(title, subset, superset):
    text = f"* TODO {title}\n"
    read = decoded(text.encode(subset), Path("plan.org"))
    assert (read.text, read.format.encoding) == (text, superset)
