"""Reduce a title to its key terms, so that two wordings of the same work compare equal."""

import re
from functools import lru_cache

from orgagent.org.timestamps import STAMP
from orgagent.plan.task import PlanFile, Task
from orgagent.text.similarity import words_of

Terms = frozenset[str]

# "C++" and "v1.2" are one word each. A Chinese or Japanese character is a word by itself.
_WORD = re.compile(r"[\u3040-\u9fff]|\d+(?:\.\d+)*|[^\W_]+[+#]*")
# Dates, the start of a URL, and the purpose that may follow the work.
_ASIDE = re.compile(
    rf"{STAMP}|https?://(?:www\.)?|,? (?:so that|in order to|for (?:better|faster|easier)) .*"
)
# A ticket, a place in the outline, a priority or an estimate. "Q1" and "v2" tell tasks apart.
_PREFIX = re.compile(
    r"\[?(?:[A-Z]{2,}(?:-[A-Z]+)*(?:-\d+)+|#\d+|P\d|[A-GI-PR-U]\d+(?:\.\d+)*(?=[]:.]))[]:.]* "
    r"|\d+(?:\.\d+)*[.):] |\d+(?:\.\d+)+ (?=\S+ \S+ \S)|\[[\d.]+ ?[hd]\] "
)
_FILLER = """a an the our my your its some of for to in on at by with from into and or is are be it
    this that s up out new about should must need needs please also properly via when all any as
    can could would will we i you there has have was were been if so than then"""
# Any task makes something, so these verbs say no more than no verb does.
_MAKING = """add implement create make build write develop support provide introduce do set setup
    finish finalize finalise get allow ability able"""
_MAKING_FORMS = "adding added creating created writing written building built setting implemented"
_SYNONYMS = (
    "fix repair resolve correct mend",
    "remove delete drop eliminate",
    "replace migrate switch",
    "buy purchase order",
    "call phone ring telephone",
    "book reserve",
    "update upgrade bump",
    "document docs doc documentation",
    "config configuration configure",
    "show display",
    "investigate research explore",
    "send email mail",
    "check verify",
    "standardize standardise unify consistent uniform",
    "structure hierarchy",
    "bug defect",
    "image picture photo",
    "folder directory",
    "repository repo",
    "database db",
    "application app",
    "authentication auth",
    "parameter param",
    "argument arg",
    "dependency dep",
    "optimize optimise",
    "cleanup clean tidy",
    "keybinding shortcut hotkey",
    "information info",
)
_STEM_LENGTH = 7
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|(?<!s)s|es|e|ies|y)$")
_DOUBLED = re.compile(r"(\w)\1$")
_CACHED_WORDS = 50_000
_IGNORED = frozenset(f"{_FILLER} {_MAKING} {_MAKING_FORMS}".split())


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    return _DOUBLED.sub(r"\1", _ENDING.sub("", word))[:_STEM_LENGTH]


_CANONICAL = {_stem(word): _stem(line.split()[0]) for line in _SYNONYMS for word in line.split()}


@lru_cache(maxsize=_CACHED_WORDS)
def _term(word: str) -> str:
    if word in _IGNORED:
        return ""
    stem = _stem(word)
    return _CANONICAL.get(stem, stem)


def terms_in_order(text: str) -> list[str]:
    """The terms of a title or a phrase."""
    if (
        "[" in text
        or "<" in text
        or " so " in text
        or " for " in text
        or " order " in text
        or "//" in text
    ):
        text = _ASIDE.sub("", text)
    # A hot path: most titles are plain words, which need no regexp.
    is_plain = text.isascii() and text.replace(" ", "").isalpha()
    words = text.lower().split() if is_plain else words_of(text, _WORD)
    return list(filter(None, map(_term, words)))


def terms(text: str) -> Terms:
    """The same as a set."""
    return frozenset(terms_in_order(text))


def terms_of(task: Task) -> Terms:
    """The terms of a task's title."""
    return terms(without_prefix(task.name))


def title_terms(file: PlanFile) -> dict[Task, Terms]:
    """The terms of each task in a file. Use it through `derived`."""
    return {task: terms_of(task) for task in file.active if task.status}


def without_prefix(title: str) -> str:
    """A title without the number or ticket in front, which even two copies do not share."""
    prefix = _PREFIX.match(title)
    return title[prefix.end() :] if prefix else title
