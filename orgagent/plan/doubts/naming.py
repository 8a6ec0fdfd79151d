"""Find the task that a phrase in a note names: by a link, a label, or words of its title."""

import re
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from operator import attrgetter
from typing import NamedTuple

from orgagent.org.syntax import LINK, without_links
from orgagent.plan.doubts.labels import COUNTED, LABEL, labelled
from orgagent.plan.doubts.titles import Terms, terms, terms_in_order, title_terms
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.task import PlanFile, Task

_CITED_LABEL = re.compile(rf"[\[=~*]?(?P<label>{LABEL})\b[]=~*]?")
_BEFORE_A_NAME = re.compile(
    r"^(?:both |the )?(?:following(?: \w+)?: )?(?:(?:tasks?|issues?|tickets?|bugs?) (?=[\[#]))?"
)
_AND = re.compile(r"(?: *\([^)]*\))?(?:(?:,? (?:and|&|\+)|[,;]) +(?:on |by |for )?| ?/ ?)")
# As in "the schema from Phase 2", and "the new parser (API-12)".
_SOURCE = re.compile(
    rf"[^.;]{{1,80}}?(?: (?:from|in|of|by) |\((?:see )?)(?=\[\[|[=~]?(?:{COUNTED}|[A-Z]+-\d|#\d))"
)
_PREVIOUS = re.compile(
    r"(?:the )?(?:above|(?:previous|preceding|prior)(?: (?:task|step|item|one|phase))?"
    r"|(?:task|step|item|one|phase) above)(?:\W*$|[.,;:)]| (?:is|being|first)\b)",
    re.IGNORECASE,
)
_NAME_ENDS = re.compile(
    r"[;()]|[.,:][/*_]?(?: |$)| [-\u2013\u2014]+ "
    r"| (?:is|are|has|have|was|lands?|ships?|exists?|works|to (?:be|land|finish|ship|exist|work)"
    r"|being|first|above|below|which|because|so|before|since"
    r"|in place|merges|passes|completes|finishes|shows|confirms|identifies|gets)\b"
)
_QUOTED_NAME = re.compile(r"(?:the )?([\"/*=~\u201c])(.{4,160}?)(?:\1|\u201d)(?!\w)")
# These turn a subject into a piece of work, as in "the caching work", and are in no title.
_ANY_WORK = terms(
    "work task ticket item feature phase stage step change effort piece infrastructure solution "
    "implementation system completion proper real working having done"
)
_PEOPLE = terms("me us you him her them someone somebody")
_RARE = 30  # titles, at most, that have the term
_FIRM_SHARE = 0.5  # of a title's terms that the words after "depends on" must name
_LOOSE_SHARE = 0.75  # and those after "once" or "needs", which mostly speak of other things
_LEAST_SHARE = 0.3  # and several words that no other title has together
_MOSTLY = 0.6  # of the words, where some of them are not in the title


class Named(NamedTuple):
    """A task that a phrase names."""

    task: Task
    is_sure: bool = True  # False where only a small part of its title is named


def named(forest: Forest, task: Task, phrase: str, is_firm: bool) -> Iterator[Named]:
    """Yield the work that a phrase in a task's notes opens by naming.

    With `is_firm`, the words before the phrase are seldom followed by anything but a task.
    """
    found = list(cited(forest, task, phrase, is_firm))
    if not found and is_firm and (source := _SOURCE.match(phrase)):
        found += cited(forest, task, phrase[source.end() :], is_firm)
    if not found and _PREVIOUS.match(phrase) and is_firm and task.previous_sibling:
        found.append(task.previous_sibling)
    names = [Named(other) for other in found] or _by_words(task, without_links(phrase), is_firm)
    yield from (name for name in names if _is_other_work(name.task, task))


def cited(forest: Forest, task: Task, phrase: str, is_firm: bool) -> Iterator[Task]:
    """Yield the work that the links and labels at the start of a phrase lead to."""
    rest = _BEFORE_A_NAME.sub("", phrase)
    kind = ""  # as in "Phases 1 and 2"
    while name := LINK.match(rest) or _CITED_LABEL.match(rest):
        if name.re is LINK:
            other = _linked(forest, task.file, name[1])
        elif not name["label"][0].isdigit():
            kind = name["kind"] or ""
            other = _labelled(forest, task, name["label"])
        elif kind or is_firm:
            other = _labelled(forest, task, f"{kind} {name['label']}".strip())
        else:
            return
        if other and _is_other_work(other, task):
            yield other
        joint = _AND.match(rest, name.end())
        if not joint:
            return
        rest = rest[joint.end() :]


def _is_other_work(other: Task, task: Task) -> bool:
    is_work = other.status or other.tasks_below
    return bool(is_work) and not (other.contains(task) or task.contains(other))


def _linked(forest: Forest, file: PlanFile, link: str) -> Task | None:
    if link.startswith("id:"):
        return forest.with_id(link.removeprefix("id:"))
    return forest.derived(Links).resolve(file, link)


def _labelled(forest: Forest, task: Task, label: str) -> Task | None:
    if in_its_file := labelled(task.file, label):
        return _nearest(task, in_its_file)
    is_ticket = "-" in label and label[-1].isdigit()
    return forest.with_id(label) if is_ticket else None


def _nearest(task: Task, candidates: Sequence[Task]) -> Task | None:
    """Of some headlines in file order, the one closest in the outline, unless two are as close."""
    position = attrgetter("index")
    for ancestor in task.lineage():
        start = bisect_left(candidates, ancestor.index, key=position)
        stop = bisect_left(candidates, ancestor.stop, key=position)
        if stop > start:
            return candidates[start] if stop == start + 1 else None
    return None


def _by_words(task: Task, phrase: str, is_firm: bool) -> list[Named]:
    """The one task of the file whose title the words name well enough, if there is one."""
    if in_quotes := _QUOTED_NAME.match(phrase):
        wanted = terms(in_quotes[2])
    else:
        wanted = terms(_NAME_ENDS.split(phrase, maxsplit=1)[0]) - _ANY_WORK - _PEOPLE
    if len(wanted) < (1 if is_firm else 2):
        return []
    titles = _titles_sharing_a_term(task, wanted)
    exact = [other for other, title in titles.items() if title - _ANY_WORK == wanted]
    whole = [other for other, title in titles.items() if wanted <= title]
    partial = [other for other, title in titles.items() if _is_mostly_in(wanted, title)]
    # "After profiling" names the task that starts with "Profile", of several that mention it.
    leading = [other for other in whole if wanted & terms(other.name.partition(" ")[0])]
    other = _nearest(task, exact or whole or partial) or _nearest(task, leading)
    if not other:
        return []

    share = len(wanted & titles[other]) / len(titles[other] - _ANY_WORK or wanted)
    if not is_firm:
        return [Named(other)] if whole and share >= _LOOSE_SHARE else []
    if not whole:
        return [Named(other, is_sure=share >= _LOOSE_SHARE)]
    if len(wanted) == 1 and not exact:
        # "The pit" names "Dig the pit", but neither "Pit covers" nor one of many tasks on pits.
        is_its_object = wanted.issuperset(terms_in_order(other.name)[-1:])
        return [Named(other, is_sure=is_its_object and len(whole) == 1 and share >= _FIRM_SHARE)]
    is_only_one = len(wanted) > 1 and len(whole) == 1 and share >= _LEAST_SHARE
    return [Named(other, is_sure=share >= _FIRM_SHARE or is_only_one)]


def _is_mostly_in(wanted: Terms, title: Terms) -> bool:
    shared = len(wanted & title)
    return shared > 1 and shared >= _MOSTLY * len(wanted)


def _titles_sharing_a_term(task: Task, wanted: Terms) -> dict[Task, Terms]:
    """The other work in a task's file that has a rare one of the terms, in file order."""
    index = task.file.derived(_by_term)
    found: set[Task] = set()
    for term in wanted:
        if len(holders := index.get(term, ())) <= _RARE:
            found.update(holders)
    titles = task.file.derived(_work_titles)
    in_order = sorted(found, key=attrgetter("index"))
    return {other: titles[other] for other in in_order if _is_other_work(other, task)}


def _work_titles(file: PlanFile) -> dict[Task, Terms]:
    """The terms of each task, and of each plain heading over tasks."""
    groups = [node for node in file.active[1:] if node.tasks_below and not node.status]
    return file.derived(title_terms) | {node: terms(node.name) for node in groups}


def _by_term(file: PlanFile) -> dict[str, list[Task]]:
    index = defaultdict(list)
    for task, own in file.derived(_work_titles).items():
        for term in own:
            index[term].append(task)
    return index
