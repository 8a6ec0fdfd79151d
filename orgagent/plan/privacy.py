"""Decide which entries are private. Nothing else does. When in doubt, an entry is private.

An entry is private if it, an ancestor or its file has the tag `private` or `crypt`, or a member of
a tag group of that name. Options that limit tag inheritance make no difference. An archived entry
is private if it would be so where it came from.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import PureWindowsPath
from typing import TYPE_CHECKING

from orgagent.errors import OrgagentError
from orgagent.org.settings import Settings
from orgagent.org.tag_groups import TagGroups

if TYPE_CHECKING:
    from orgagent.plan.task import PlanFile, Task

ENCRYPTED_TAGS = frozenset({"crypt"})
PRIVATE_TAGS = ENCRYPTED_TAGS | {"private"}
PRIVATE_TASK = "a private task"

_ARCHIVE_CONTEXT = ("ARCHIVE_TIME", "ARCHIVE_FILE", "ARCHIVE_OLPATH", "ARCHIVE_ITAGS")
_ARCHIVE_ENDING = "_archive"
_ANY_TAG = re.compile(r":[^: \n]+:")
_ASCII_WORD = re.compile(r"[^ \t\r]+")


def unquotable_tags(settings: Settings) -> frozenset[str]:
    """The tags whose text must not be copied out of its subtree."""
    stated = " ".join(settings.lines.get("EXCLUDE_TAGS", ())).split()
    excluded = ("noexport", *stated, *settings.defaults.export_exclude_tags)
    return PRIVATE_TAGS.union(tag.lower() for tag in excluded)


class TagSet:
    """Some tags with all the members of their groups, in any letter case."""

    def __init__(self, file: "PlanFile", tags: frozenset[str]) -> None:
        self.names = set(tags)
        self.regexps: set[str] = set()
        defaults = file.settings.defaults
        # In Org a #+TAGS line replaces the user's list. It must not make anything public.
        lines = [defaults.tag_alist, defaults.tag_persistent_alist]
        groups = TagGroups([*lines, *file.settings.lines.get("TAGS", ())]).groups
        # A member may itself be a group.
        while reached := [group for group in groups if group in self]:
            for group in reached:
                self._add(groups.pop(group))

    def _add(self, members: Iterable[str]) -> None:
        for member in members:
            if member.startswith("{") and member.endswith("}"):
                self.regexps.add(member[1:-1])
            else:
                self.names.add(member.lower())

    def __contains__(self, tag: str) -> bool:
        return tag.lower() in self.names or any(_may_match(each, tag) for each in self.regexps)

    def meets(self, tags: Iterable[str]) -> bool:
        """Whether any of some tags is in the set."""
        return any(tag in self for tag in tags)

    @property
    def search_pattern(self) -> re.Pattern[str]:
        """Finds every place where one of the tags may stand."""
        if self.regexps:
            return _ANY_TAG
        any_name = "|".join(map(re.escape, sorted(self.names)))
        return re.compile(f":(?i:{any_name}):")


def _may_match(regexp: str, tag: str) -> bool:
    from orgagent.org.regexp import compile_regexp

    try:
        return compile_regexp(regexp, in_tags=True).search(tag) is not None
    except OrgagentError:
        return True  # it is unreadable or too slow


def guarded_roots(file: "PlanFile", tags: frozenset[str]) -> list["Task"]:
    """The tops of the subtrees that the tags cover, as far as the file itself can tell."""
    roots = tagged_roots(file, tags)
    archived = file.derived(archived_entries)
    if from_here := [entry for entry in archived if may_come_from(entry, file)]:
        roots += filter(_GuardedPaths(file, roots).covers, from_here)
    wanted = file.derived(TagSet, tags)
    roots += (entry for entry in archived if wanted.meets(_former_tags(entry)))
    return sorted(set(roots), key=lambda root: root.index)


def tagged_roots(file: "PlanFile", tags: frozenset[str]) -> list["Task"]:
    """The headlines, and the root, that themselves carry one of the tags."""
    wanted = file.derived(TagSet, tags)
    candidates = dict.fromkeys([file.root, *file.matching(wanted.search_pattern)])
    return [node for node in candidates if wanted.meets(_possible_tags(node))]


def _possible_tags(node: "Task") -> Iterator[str]:
    """Its tags, and those of its inline tasks, whose text is part of its own."""
    if not node.level:
        yield from node.tags
    for heading in (node.heading, *node.inline_headings):
        yield from _words_between_colons(heading)


def _words_between_colons(heading: str) -> Iterator[str]:
    """Whatever stands between colons at the end of a heading.

    This is more than Org reads as tags. One stray character, as a wrong encoding gives, makes Org
    see no tags at all, and that must not make the entry public.
    """
    for word in reversed(_ASCII_WORD.findall(heading)):
        if ":" not in word:
            return
        yield from word.split(":")[1:-1]


def titles_of(task: "Task") -> set[str]:
    """Its title, and the same without any tags that Org has read as part of it."""
    words = task.name.split(" ")
    while words and ":" in words[-1]:
        words.pop()
    return {task.name, " ".join(words)} - {""}


def archived_entries(file: "PlanFile") -> list["Task"]:
    """The entries that record where they were archived from."""
    return file.with_property(*_ARCHIVE_CONTEXT)


def _is_archived(entry: "Task") -> bool:
    return not entry.properties.keys().isdisjoint(_ARCHIVE_CONTEXT)


def _former_tags(entry: "Task") -> list[str]:
    """The tags that an archived entry inherited where it stood."""
    return entry.properties.get("ARCHIVE_ITAGS", "").replace(":", " ").split()


def origin_name(entry: "Task") -> str:
    """The name of the file that an entry was archived from. Its folder differs between machines."""
    # This kind of path splits at both kinds of slash.
    return PureWindowsPath(entry.properties.get("ARCHIVE_FILE", "")).name


def may_come_from(entry: "Task", file: "PlanFile") -> bool:
    """Whether an archived entry names the file as its origin, or names none."""
    return origin_name(entry) in ("", file.path.name)


def guarded_by_origin(entry: "Task", origin: "PlanFile", tags: frozenset[str]) -> bool:
    """Whether the tags would cover an archived entry if it stood in `origin` again."""
    wanted = origin.derived(TagSet, tags)
    if wanted.meets([*origin.root.tags, *_former_tags(entry), *_possible_tags(entry)]):
        return True
    has_path = "ARCHIVE_OLPATH" in entry.properties
    return has_path and origin.derived(_guarded_paths, tags).covers(entry)


def may_be_guarded_in_origin(task: "Task", reader: "PlanFile") -> bool:
    """Whether an archived task must not be quoted in another file.

    An archive cannot tell what has become private where its entries came from. So they are quoted
    only in that file, which can.
    """
    lineage = list(task.lineage())
    entry = next(filter(_is_archived, lineage), None)
    archive_name = task.file.path.name
    if entry is None and not archive_name.endswith(_ARCHIVE_ENDING):
        return False
    origin = archive_name.removesuffix(_ARCHIVE_ENDING)
    if entry and origin_name(entry):
        origin = origin_name(entry)
    if origin != reader.path.name:
        return True
    tags = unquotable_tags(reader.settings)
    return any(guarded_by_origin(node, reader, tags) for node in lineage)


def _guarded_paths(file: "PlanFile", tags: frozenset[str]) -> "_GuardedPaths":
    return _GuardedPaths(file, file.derived(guarded_roots, tags))


class _GuardedPaths:
    """Tells whether an ARCHIVE_OLPATH leads under one of some headings."""

    def __init__(self, file: "PlanFile", roots: Sequence["Task"]) -> None:
        self._guarded: set[str] = set()
        self._others: set[str] = set()
        self._titles: set[str] = set()  # of the guarded headings
        if not roots:
            return
        guarded = {node for root in roots for node in root.subtree}
        for node in file.nodes[1:]:
            path = "/".join(node.path)
            if node in guarded:
                self._guarded.add(path)
                self._titles.add(node.name)
            else:
                self._others.add(path)

    def covers(self, entry: "Task") -> bool:
        """Whether an archived entry stood under one of the headings, or may have."""
        path = " ".join(entry.properties.get("ARCHIVE_OLPATH", "").split())
        if not path:
            return False
        if path in self._guarded:
            return True
        if path in self._others:
            return False
        # Headings have been moved or renamed since, so any part of the path may tell.
        return any(f"/{title}/" in f"/{path}/" for title in self._titles)
