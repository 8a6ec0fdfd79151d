"""After subtrees have moved, make links, footnotes and dependencies say what they said before."""

import os
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

from orgagent.change.attachments import folder_by_id
from orgagent.change.before_after import BeforeAfter
from orgagent.change.draft import Draft
from orgagent.change.meaning_checks import require
from orgagent.change.operations.add_dependency import depend
from orgagent.errors import Refused
from orgagent.org.blocks import VERBATIM, without
from orgagent.org.file_variables import local_variables
from orgagent.org.syntax import COOKIE
from orgagent.plan.dependencies import DependencyGraph
from orgagent.plan.links import INCLUDE, OTHER_FILE, Links, include_link, outside_quotes
from orgagent.plan.source_blocks import relative_path_argument
from orgagent.plan.task import PlanFile, Task

_FILE = r"file(?:\+sys|\+emacs)?:(?![/~:])"
_RELATIVE_LINKS = [
    re.compile(rf"(?P<opening>\[\[(?:{_FILE}|(?=\.\.?/)))(?P<path>[^][]+?)(?=\]|::)"),
    re.compile(rf"(?P<opening><{_FILE})(?P<path>[^<>]+?)(?=>|::)"),
    re.compile(rf"(?<![\w\[<])(?P<opening>{_FILE})(?P<path>[^][\s:]*[\w/])"),
]
_NOT_RELATIVE = re.compile(r"[/~]|\w+://")
_FILE_PART = re.compile(r"\[\[file:[^][:]*::")
_BRACKETED = re.compile(r"\[\[([^][]+)\]")
_POSITIONAL = re.compile(
    r"(?<!\S)(?:self|parent|first-child|(?:next|previous)-sibling(?:-wrap)?)(?:\([^()]*\))?(?!\S)"
)


def mend(draft: Draft, aftermath: BeforeAfter) -> None:
    _drop_copied_footnotes(draft, aftermath)
    broken = list(aftermath.broken_links())
    repointed: dict[Task, set[str]] = defaultdict(set)
    for source, link, _ in broken:
        repointed[source].add(link)
    for old, new in aftermath.successors.items():
        if old.file.path.parent != new.file.path.parent:
            _follow_files(draft, old, new.file.path.parent, repointed[old])
        elif old.file.settings.defaults.attach_id_dir != new.file.settings.defaults.attach_id_dir:
            _follow_attachments(draft, old, new.file.path.parent)
    copied: set[tuple[Path, str]] = set()
    for source, link, target in broken:
        here, there = aftermath.now(source).file.path, aftermath.now(target).file.path
        if not link.startswith("fn:"):
            _repoint(draft, source, link, here, there)
            _declare_keywords(draft, target, aftermath.now(target).file)
        elif here != there:
            draft.mended[source, link] = ""
            if (here, link) not in copied:
                copied.add((here, link))
                _copy_footnote(draft, aftermath, source, link, target)
    for task, lost, gained in list(aftermath.changed_waits()):
        _pin(draft, task, lost, bool(gained))


def _declare_keywords(draft: Draft, target: Task, home: PlanFile) -> None:
    """Emacs finds a linked heading in an archive only if it knows the keyword before the title."""
    archived = any(node in draft.archive_moves for node in target.lineage())
    if not archived or target.keyword in (None, "TODO", "DONE") or home.path in draft.forest.files:
        return
    root = draft.node(home.root)
    for name, value in target.file.settings.sources:
        line = f"#+{name}: {value}\n"
        if name in ("TODO", "SEQ_TODO", "TYP_TODO") and line not in root.entry.text:
            draft.edit(root).append(line)


def _relative(path: Path, folder: Path) -> str:
    return os.path.relpath(path, folder)


def _repoint(draft: Draft, source: Task, link: str, here: Path, there: Path) -> None:
    search = other[2] if (other := OTHER_FILE.fullmatch(link)) else link
    new = search if here == there else f"file:{_relative(there, here.parent)}::{search}"
    draft.mended[source, link] = new
    if source not in draft.merged:

        def linked(text: str) -> str:
            return text.replace(f"[[{link}]", f"[[{new}]")

        def included(found: re.Match[str]) -> str:
            if include_link(found) != link:
                return found[0]
            return f'{found["opening"]}"{_relative(there, here.parent)}::{search}"'

        draft.rewrite(draft.node(source), lambda line: outside_quotes(line, linked))
        draft.rewrite(draft.node(source), lambda line: INCLUDE.sub(included, line))


def _rebased(text: str, old_folder: Path, folder: Path, others: Collection[str] = ()) -> str:
    """Spell the relative links in some text from another folder, except those among `others`."""

    def moved(found: re.Match[str]) -> str:
        if any(found.string.startswith(f"[[{link}]", found.start()) for link in others):
            return found[0]
        opening = "[[file:" if found["opening"] == "[[" else found["opening"]
        slash = "/" if found["path"].endswith("/") else ""
        return opening + _relative(old_folder / found["path"], folder) + slash

    if old_folder != folder:
        for pattern in _RELATIVE_LINKS:
            text = pattern.sub(moved, text)
    return text


def _follow_files(draft: Draft, task: Task, folder: Path, others: set[str]) -> None:
    """Keep relative links and attachments pointing at the same files from another folder."""
    old_folder, node = task.file.path.parent, draft.node(task)
    prose = set(without(task.text, VERBATIM).split("\n")[1:])

    def all_moved(text: str) -> str:
        return _rebased(text, old_folder, folder, others)

    def included(found: re.Match[str]) -> str:
        link = include_link(found)
        if link in others or _NOT_RELATIVE.match(found["path"]):
            return found[0]
        path = _relative(old_folder / found["path"], folder) + (found["search"] or "")
        draft.mended[task, link] = f"file:{path}"
        return f'{found["opening"]}"{path}"'

    for link in set(_BRACKETED.findall(task.text)) - others:
        draft.mended[task, link] = all_moved(f"[[{link}]")[2:-1]
    prose.add(node.entry.text.partition("\n")[0])
    draft.rewrite(node, lambda line: outside_quotes(line, all_moved) if line in prose else line)
    draft.rewrite(node, lambda line: INCLUDE.sub(included, line) if line in prose else line)
    argument = relative_path_argument(task)
    if not any(node in draft.archive_moves for node in task.lineage()):
        require(not argument, task, f"have its {argument} lead elsewhere from another folder")
    _follow_attachments(draft, task, folder)


def _follow_attachments(draft: Draft, task: Task, folder: Path) -> None:
    """Name the folder of its attachments, which org-attach would now look for elsewhere."""
    stated = task.properties.get("DIR") or task.properties.get("ATTACH_DIR")
    place = stated or folder_by_id(task)
    if place and not place.startswith(("/", "~")):
        relative = _relative(task.file.path.parent / place, folder)
        draft.edit(draft.node(task), ["property DIR"]).set_property("DIR", relative)


def _definition(label: str, text: str) -> str:
    """It ends at the next one, at a headline, or at two blank lines."""
    if variables := local_variables(text):
        text = text[: variables.start]
    found = re.search(
        rf"^\[{re.escape(label)}\].*\n?(?:(?!\[fn:|\n\s*\n|\Z).*\n?)*", text, re.MULTILINE
    )
    return found[0] if found else ""


def _drop_copied_footnotes(draft: Draft, aftermath: BeforeAfter) -> None:
    """A subtree that comes back leaves behind its copy of a definition that is still there."""
    links = aftermath.before.derived(Links)
    for file in {
        old.file: None
        for old, new in aftermath.successors.items()
        if old.file.path != new.file.path
    }:
        for source, label, holder in links.within(file):
            home = aftermath.before.known(aftermath.now(holder).file.path)
            if not (
                label.startswith("fn:")
                and home
                and home is not file
                and (own := links.resolve(home, label))
            ):
                continue
            copy, original = (_definition(label, task.text) for task in (holder, own))
            original = _rebased(original, home.path.parent, file.path.parent)
            if (
                copy
                and _FILE_PART.sub("[[", copy).split() == _FILE_PART.sub("[[", original).split()
            ):
                draft.mended[source, label] = ""
                entry = draft.edit(
                    draft.node(holder),
                    (f"line {COOKIE.sub('', line)}" for line in copy.split("\n")),
                )
                entry.text = entry.text.replace(f"\n\n{copy.rstrip()}\n", "\n", 1)


def _copy_footnote(
    draft: Draft, aftermath: BeforeAfter, source: Task, label: str, target: Task
) -> None:
    folder = aftermath.now(source).file.path.parent
    definition = _rebased(_definition(label, target.text), target.file.path.parent, folder)
    taken = aftermath.after.derived(Links).resolve(aftermath.now(source).file, label)
    if definition and taken and definition.strip() in taken.text:
        return
    if taken or not definition or not target.quotable_in(source):
        why = "is already used there" if taken else "cannot go with it"
        raise Refused(
            f'refused: the footnote [{label}] of "{source.name}" {why}',
            "",
            source.file.path,
            source.line,
        )
    draft.edit(draft.node(source)).append(f"\n{definition.rstrip()}\n")


def _pin(draft: Draft, task: Task, lost: list[Task], drifted: bool) -> None:
    """Name by ID what the task's place no longer says."""
    stated = draft.forest.derived(DependencyGraph).stated.get(task, [])
    node = draft.node(task)
    positional = [each for each in stated if each.positional]
    if any(not each.firm for each in stated if each.positional or each.target in lost):
        return  # a condition or a choice cannot be restated, so the gate refuses
    if drifted or any(each.target in lost for each in positional):
        for name in ("BLOCKER", "DEPENDS"):
            if (value := node.entry.properties.get(name)) and _POSITIONAL.search(value):
                rest = " ".join(_POSITIONAL.sub("", value).split())
                draft.edit(node, [f"property {name}"]).set_property(
                    name, None if rest in ("", "!done?") else rest
                )
        lost = [*(each.target for each in positional if each.target), *lost]
    for target in dict.fromkeys(lost):
        depend(draft, node, draft.node(target), task.file)
