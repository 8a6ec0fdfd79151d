"""Make sure that a subtree keeps its meaning when it is moved to another file.

Its keywords, link abbreviations and macros are defined by `#+` lines of its own file. A new file
gets a copy of those lines. An existing file must have them already, or the move is refused.
"""

import re

from orgagent.change import abbreviations
from orgagent.change.draft import Draft
from orgagent.change.refusals import refusal_at
from orgagent.errors import Refused
from orgagent.org.file_variables import first_line_variables, local_variables
from orgagent.org.settings import keyword_lines
from orgagent.org.syntax import PROPERTY_DRAWER
from orgagent.plan import source_blocks
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.task import PlanFile, Task

# The `#+` lines that decide how entries are read, and so go into a new file.
_COPIED_SETTINGS = {
    *("TODO", "SEQ_TODO", "TYP_TODO", "STARTUP", "TAGS", "PROPERTY", "PRIORITIES", "COLUMNS"),
    *("LINK", "MACRO", "EXCLUDE_TAGS", "SELECT_TAGS", "CONSTANTS", "OPTIONS"),
}
# These are about one file, and are not copied.
_OWN_SETTINGS = {"FILETAGS", "ARCHIVE", "CATEGORY", "SETUPFILE", "TITLE", "BIBLIOGRAPHY"}
_FILE_SETTINGS = _COPIED_SETTINGS | _OWN_SETTINGS

_LOCAL_VARIABLES = re.compile("local variables:", re.IGNORECASE)
_NAMES_A_FILE = re.compile(r"[ \t]*:(?:ID|CUSTOM_ID|DIR|ROAM_\w+):", re.IGNORECASE)
_KEYWORD_MACRO = re.compile(r"\{\{\{(?:(title|author|email|date)\b|keyword\((\w+)\))", re.I)


def cannot_move(task: Task, why: str) -> Refused:
    return refusal_at(task, f'"{task.name}" cannot be moved: {why}')


def why_it_cannot_leave(forest: Forest, task: Task) -> str | None:
    """What moving the subtree to another file would break."""
    text = _subtree_text(task)
    if "[fn:" in text:  # which spares most moves the search for all links
        footnote = forest.derived(Links).tied.get(task)
        if footnote:
            return f"other text needs its footnote [{footnote}]"
    has_settings = any(name in _FILE_SETTINGS for name, _ in keyword_lines(text))
    if has_settings or _LOCAL_VARIABLES.search(text):
        return "it holds settings for the whole file"
    if any(map(source_blocks.is_tangled, task.subtree)):
        return "its source blocks are tangled"
    if name := task.file.derived(source_blocks.tied_by_name).get(task):
        return f"it would be parted from other code that defines or uses {name}"
    return None


def id_in_use(forest: Forest, task: Task) -> str | None:
    """An ID in the subtree that a link or a dependency names."""
    for node in task.subtree:
        if not node.id:
            continue
        mentions = sum(file.text.count(node.id) for file in forest.files.values())
        if mentions > 1:
            return node.id
    return None


def prepare_other_file(draft: Draft, task: Task, file: PlanFile) -> None:
    """Make the subtree readable in another file, or refuse to move it there."""
    if why := why_it_cannot_leave(draft.forest, task):
        raise cannot_move(task, why)
    _check_keyword_macros(task, file)
    _check_ids_are_found(draft.forest, task, file)
    root = draft.node(file.root)
    if not file.text:
        if not root.children:  # the first subtree to arrive brings the settings
            _copy_settings(draft, task.file, file)
        abbreviations.define_missing(draft, task, file)
        return

    _check_definitions(task, file)
    for each in task.subtree:
        _check_inline_keywords(each, file)
        if not each.keyword:
            continue
        keyword = _keyword_in(file, each)
        if keyword != each.keyword:
            draft.edit(draft.node(each), ["keyword"]).set_keyword(each.keyword, keyword)


def _copy_settings(draft: Draft, source: PlanFile, new_file: PlanFile) -> None:
    lines = []
    if variables := first_line_variables(source.text):
        lines.append(f"# -*-{variables}-*-\n")
    lines += _inherited_drawer(source.root)
    copied = _COPIED_SETTINGS
    if new_file.path.parent != source.path.parent:  # some abbreviations must be spelt anew
        copied = copied - {"LINK"}
    for name, value in source.settings.sources:
        if name in copied:
            lines.append(f"#+{name}: {value}\n")
    if lines:
        lines.append("\n")

    draft.edit(draft.node(new_file.root)).text = "".join(lines)
    draft.new_settings.add(new_file.path)
    if block := local_variables(source.text):
        draft.new_variables[new_file.path] = source.text[block].removesuffix("\n") + "\n"


def _inherited_drawer(root: Task) -> list[str]:
    """The lines of a file's own property drawer, less those that name that very file."""
    drawer = PROPERTY_DRAWER.search(root.text)
    if not (drawer and root.properties):
        return []
    lines = [line for line in drawer[1].splitlines(keepends=True) if not _NAMES_A_FILE.match(line)]
    if not lines:
        return []
    return [":PROPERTIES:\n", *lines, ":END:\n"]


def _check_definitions(task: Task, file: PlanFile) -> None:
    """The file must define alike each link abbreviation and macro that the subtree uses."""
    defined = abbreviations.defined_in(file)
    for name, expansion in abbreviations.needed_in(task, file):
        if defined.get(name) != expansion:
            raise cannot_move(task, f"{file.path.name} lacks its #+LINK: {name} {expansion}")

    text = _subtree_text(task)
    macros_there = file.settings.lines.get("MACRO", ())
    for definition in task.file.settings.lines.get("MACRO", ()):
        if not definition or definition in macros_there:
            continue
        name = definition.split()[0]
        if "{{{" + name in text:
            raise cannot_move(task, f"{file.path.name} lacks its #+MACRO: {name}")


def _check_keyword_macros(task: Task, file: PlanFile) -> None:
    """A macro such as {{{title}}} stands for a `#+` line of whichever file it is in."""
    for macro in _KEYWORD_MACRO.finditer(_subtree_text(task)):
        name = (macro[1] or macro[2]).upper()
        here = task.file.settings.lines.get(name) or []
        there = file.settings.lines.get(name) or []
        if here != there:
            why = f"a macro in it uses #+{name}, which differs in {file.path.name}"
            raise cannot_move(task, why)


def _check_inline_keywords(task: Task, file: PlanFile) -> None:
    here, there = task.file.settings.keywords, file.settings.keywords
    for heading in task.inline_headings:
        word = heading.partition(" ")[0]
        if word not in here:
            continue
        if word not in there or there[word].done != here[word].done:
            raise cannot_move(task, f"{file.path.name} lacks the keyword {word} of its inline task")


def _check_ids_are_found(forest: Forest, task: Task, file: PlanFile) -> None:
    """org-id looks in the agenda files. Only Emacs can tell it of an entry that leaves them."""
    if not task.file.settings.defaults.in_agenda or file.settings.defaults.in_agenda:
        return
    if identifier := id_in_use(forest, task):
        remedy = "add that file to org-agenda-files first"
        raise cannot_move(task, f"org-id would not find {identifier} in {file.path.name}; {remedy}")


def _keyword_in(file: PlanFile, task: Task) -> str:
    """Its own keyword, or else one that means the same there."""
    assert task.keyword
    meaning = task.file.statuses[task.keyword]
    known = file.settings.keywords
    if task.file.settings.sequences:
        known = file.settings.writable_keywords
    alike = []
    for name, keyword in known.items():
        if keyword.done == task.done and file.statuses[name] == meaning:
            alike.append(name)
    if task.keyword in alike:
        return task.keyword
    # "closed" is any done keyword whose meaning we do not know, so two of them may differ.
    if alike and meaning != "closed":
        return alike[0]
    raise cannot_move(task, f"{file.path.name} has no keyword that means {task.keyword}")


def _subtree_text(task: Task) -> str:
    return task.file.text[task.start : task.subtree_end]
