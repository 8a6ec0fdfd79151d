"""Keep footnotes defined when text moves: Org looks for a definition only in the same file."""

import re

from orgagent.change.before_after import BeforeAfter
from orgagent.change.draft import Draft
from orgagent.change.parts import line_parts
from orgagent.change.refusals import refusal_at
from orgagent.change.relative_paths import rebased
from orgagent.org.file_variables import local_variables
from orgagent.plan.links import Links
from orgagent.plan.task import PlanFile, Task

_FILE_PART = re.compile(r"\[\[file:[^][:]*::")


def is_footnote(link: str) -> bool:
    """Whether something that `Links` found is a footnote's label."""
    return link.startswith("fn:")


def copy_footnote(
    draft: Draft, change: BeforeAfter, source: Task, label: str, holder: Task
) -> None:
    """Give `source` its own copy of a definition that is now in another file, in `holder`."""
    new_file = change.now(source).file
    definition = _definition(label, holder.text)
    definition = rebased(definition, holder.file.path.parent, new_file.path.parent)
    refusal = f'refused: the footnote [{label}] of "{source.name}"'

    existing = change.after.derived(Links).resolve(new_file, label)
    if existing:
        if definition and definition.strip() in existing.text:
            return
        raise refusal_at(source, f"{refusal} is already used there")
    if not definition or not holder.quotable_in(source):
        raise refusal_at(source, f"{refusal} cannot go with it")
    draft.edit(draft.node(source)).append(f"\n{definition.rstrip()}\n")


def drop_copied_footnotes(draft: Draft, change: BeforeAfter) -> None:
    """A subtree that comes back leaves behind its copy of a definition that is still there."""
    links = change.before.derived(Links)
    for file in _files_that_lose_entries(change):
        for source, label, holder in links.within(file):
            destination = change.before.known(change.now(holder).file.path)
            if not is_footnote(label) or not destination or destination is file:
                continue
            original = links.resolve(destination, label)
            if original and _is_copy(label, holder, original):
                draft.new_links[source, label] = ""
                _remove_definition(draft, label, holder)


def _files_that_lose_entries(change: BeforeAfter) -> list[PlanFile]:
    files = [old.file for old, new in change.successors.items() if old.file.path != new.file.path]
    return list(dict.fromkeys(files))


def _is_copy(label: str, holder: Task, original: Task) -> bool:
    """Whether two entries define a footnote alike, but for spacing and the paths in its links."""
    copy = _definition(label, holder.text)
    expected = _definition(label, original.text)
    expected = rebased(expected, original.file.path.parent, holder.file.path.parent)
    return bool(copy) and _words(copy) == _words(expected)


def _words(definition: str) -> list[str]:
    return _FILE_PART.sub("[[", definition).split()


def _remove_definition(draft: Draft, label: str, holder: Task) -> None:
    definition = _definition(label, holder.text)
    entry = draft.edit(draft.node(holder), line_parts(definition))
    entry.text = entry.text.replace(f"\n\n{definition.rstrip()}\n", "\n", 1)


def _definition(label: str, text: str) -> str:
    """A footnote's definition, which ends at the next one, at a headline, or at two blank lines."""
    if variables := local_variables(text):
        text = text[: variables.start]
    pattern = rf"^\[{re.escape(label)}\].*\n?(?:(?!\[fn:|\n\s*\n|\Z).*\n?)*"
    found = re.search(pattern, text, re.MULTILINE)
    return found[0] if found else ""
