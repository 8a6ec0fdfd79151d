"""Tag groups, inheritance and regexps in matches, with Emacs as the judge."""

import json
import random
from datetime import datetime

import pytest

from orgagent.errors import OrgagentError
from orgagent.org.regexp import compile_regexp
from orgagent.org.settings import Defaults, Settings
from orgagent.plan.match import compile_match
from orgagent.plan.task import PlanFile, Vocabulary
from tests.plan.test_dependencies import entry, ready
from tests.support import CASES, ROOT, emacs, lisp, oracle
from tests.support.operating import forest_of

NOW = datetime(2027, 1, 4)
GROUPS = (
    "#+TAGS: [ life : errand home ] [ errand : shop(s) bank ]\n"
    "#+TAGS: [ client : {c_.+} {^x[0-9]$} ] { place : @town home }\n"
    "#+TAGS: [ ring : loop ] [ loop : ring bank ]\n"
)
TAGS = ("shop", "Shop", "shops", "bank", "home", "errand", "c_acme", "abc_d", "x1", "x12", "@town")
MATCHES = (
    *("life", "errand", "-errand", "client", "place", "ring", "shop", "Errand", "life-errand"),
    *("client|place", "+life+client", "{^err}", "errand/TODO", "life+LEVEL=2", "{\\<town}"),
)


def tagged_outlines(write, count):
    chance = random.Random(3)
    for number in range(count):
        text, level = GROUPS + chance.choice(["", "", "#+FILETAGS: :bank:\n"]), 0
        for _ in range(12):
            level = chance.randint(1, level + 1)
            tags = ":".join(chance.sample(TAGS, chance.randint(0, 2)))
            text += f"{'*' * level} {chance.choice(['TODO', 'DONE'])} Task"
            text += f" :{tags}:\n" if tags else "\n"
        yield write(text, f"{number}.org")


def selected(file, match):
    return [node.line for node in filter(compile_match(match, NOW), file.nodes[1:])]


@pytest.mark.parametrize(("match", "count"), [("errand", 2), ("client", 1), ("-errand", 2)])
def test_the_known_tag_groups(cli, match, count):
    assert len(ready(cli, CASES / "meaning/tag-groups.org", f"--match={match}")) == count


def test_tag_groups_select_what_they_do_in_emacs(write):
    paths = list(tagged_outlines(write, 10))
    for path, expected in zip(paths, oracle("matches", paths, list(MATCHES)), strict=True):
        file = forest_of(path).roots[0].file
        for match, lines in zip(MATCHES, expected, strict=True):
            assert selected(file, match) == lines, (path, match)


@pytest.mark.parametrize(
    ("option", "in_lisp", "value"),
    [
        ("use_tag_inheritance", "nil", False),
        ("use_tag_inheritance", '"^[bh]"', "^[bh]"),
        ("use_tag_inheritance", '\'("shop" "x1")', ("shop", "x1")),
        ("tags_exclude_from_inheritance", '\'("bank" "errand")', ("bank", "errand")),
    ],
)
def test_matches_inherit_the_tags_that_emacs_does(write, tmp_path, option, in_lisp, value):
    paths = list(tagged_outlines(write, 4))
    answers = tmp_path / "answers.json"
    matches = f"(lambda () (oracle-matches {lisp(list(MATCHES))}))"
    emacs(
        *("-l", ROOT / "tests/emacs/oracle.el"),
        *("--eval", f"(setq org-{option.replace('_', '-')} {in_lisp})"),
        *("--eval", f"(apply #'oracle-run {matches} {lisp(answers)} {lisp(paths)})"),
    )
    for path, expected in zip(paths, json.loads(answers.read_text()), strict=True):
        text = path.read_text()
        settings = Settings(text, Defaults(**{option: value}), lambda _: [])
        file = PlanFile(path, text, settings, Vocabulary())
        assert [selected(file, match) for match in MATCHES] == expected, path


def test_a_blocker_uses_the_groups_of_its_own_file_everywhere(cli, write, home):
    write(GROUPS + entry("* TODO Rest", BLOCKER='match("errand")'))
    write("* TODO Buy stamps :shop:\n", "other.org")
    assert ready(cli, home) == ["Buy stamps"]


def test_task_match_follows_tag_groups(cli, write, config):
    config('task_match = "errand"')
    assert ready(cli, write(GROUPS + "* Buy stamps :shop:\n* Notes\n")) == ["Buy stamps"]


def test_regexps_match_what_they_do_in_emacs():
    sources = [
        *(r"\(a\|b\)c", "(a|b)", r"a\{2\}", "a{2}", r"^a\{,1\}b", r"\(?:ab\)+$", r"\(a\)\1"),
        *(r"[\w]", "[]a]", "[^]a]", "[[:upper:]]", "[[:alpha:]]$", "[[:space:][:digit:]]", "[a-]"),
        *(r"\d", r"\s-", r"\S-\S-", r"\<b", r"a\>", r"\bb", r"a\B", r"^\w+$", r"\W", r"\_<b"),
        *("*a", "a^b", "a$b", "a+*c", "a++a", "a*?b", r"\`b", r"a\'", "^b", r"\.", "a.b", "É"),
    ]
    texts = ["ac", "(a|b)", "aa", "a{2}", "ab", "w", "\\", "]", "é", "1", "d", "a b", "a_b", "a-b"]
    texts += ["*a", "a^b", "a$b", "a\nb", "."]
    search = "(lambda (text) (if (string-match-p source text) 1 0))"
    row = f"(lambda (source) (vconcat (mapcar {search} {lisp(texts)})))"
    table = f"(json-encode (vconcat (mapcar {row} {lisp(sources)})))"
    done = emacs("-l", "json", "--eval", f"(with-temp-buffer (org-mode) (princ {table}))")
    for source, expected in zip(sources, json.loads(done.stdout), strict=True):
        for text, is_found in zip(texts, expected, strict=True):
            assert bool(compile_regexp(source).search(text)) == is_found, (source, text)


@pytest.mark.parametrize("source", ["[a", r"\(a", "a\\", r"\cg", r"\(a\{999\}\)\{999\}"])
def test_a_regexp_that_cannot_be_read_is_refused(source):
    with pytest.raises(OrgagentError, match="cannot read the regexp"):
        compile_regexp(source)
