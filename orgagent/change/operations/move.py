"""Move, reorder and merge subtrees. `mending` then sees to their links and dependencies."""

import re

from orgagent.change import abbreviations
from orgagent.change.draft import Draft, Node
from orgagent.change.operations.base import Operation, headline
from orgagent.change.refs import Ref
from orgagent.errors import Refused
from orgagent.org.file_variables import first_line_variables, local_variables
from orgagent.org.hunks import matching_runs
from orgagent.org.inert import inert, inert_title
from orgagent.org.settings import keyword_lines
from orgagent.org.syntax import COOKIE, PROPERTY_DRAWER
from orgagent.plan import export, source_blocks
from orgagent.plan.forest import Forest
from orgagent.plan.links import Links
from orgagent.plan.match import category
from orgagent.plan.task import PlanFile, Task

GROUPED_BY = "GROUPED_BY"
_READING = [
    "TODO",
    "SEQ_TODO",
    "TYP_TODO",
    "STARTUP",
    "TAGS",
    "PROPERTY",
    "PRIORITIES",
    "LINK",
    "MACRO",
    "COLUMNS",
]
_READING += ["EXCLUDE_TAGS", "SELECT_TAGS", "CONSTANTS", "OPTIONS"]
_FILE_SETTINGS = {*_READING, "FILETAGS", "ARCHIVE", "CATEGORY", "SETUPFILE", "TITLE"}
_FILE_SETTINGS.add("BIBLIOGRAPHY")
_LOCAL_VARIABLES = re.compile("local variables:", re.IGNORECASE)
_NAMES_A_FILE = re.compile(r"[ \t]*:(?:ID|CUSTOM_ID|DIR|ROAM_\w+):", re.IGNORECASE)
_KEYWORD_MACRO = re.compile(r"\{\{\{(?:(title|author|email|date)\b|keyword\((\w+)\))", re.I)
_CHECKBOX = re.compile(r"[-+*.)] +\[[ X-]\]")
_EMPTY_COOKIES = ("[/]", "[%]", "[0/0]", "[0%]")
_ABOUT_THE_HEADLINE_ALONE = frozenset(
    {"plan", "milestone", "oneof", "coarse", "attach", "cancelled", "failed", "blocked"}
)


def why_it_cannot_leave(forest: Forest, task: Task) -> str | None:
    """What moving the subtree to another file would break."""
    text = task.file.text[task.start : task.subtree_end]
    if "[fn:" in text and (footnote := forest.derived(Links).tied.get(task)):
        return f"other text needs its footnote [{footnote}]"
    if _LOCAL_VARIABLES.search(text) or any(
        name in _FILE_SETTINGS for name, _ in keyword_lines(text)
    ):
        return "it holds settings for the whole file"
    if any(map(source_blocks.is_tangled, task.subtree)):
        return "its source blocks are tangled"
    if name := task.file.derived(source_blocks.tied_by_name).get(task):
        return f"it would be parted from other code that defines or uses {name}"
    return None


def _refuse(task: Task, why: str) -> Refused:
    return Refused(f'"{task.name}" cannot be moved: {why}', "", task.file.path, task.line)


class Move(Operation, frozen=True):
    """Move a subtree under `to`, or under the heading `group` there, which is made if need be."""

    to: Ref
    group: str = ""
    position: int | None = None
    grouped_by: str = ""  # marks the heading, so that regrouping can tell it from the user's own

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, self.to)

    def apply(self, draft: Draft) -> None:
        task, host = headline(draft, self.task), draft.task(self.to)
        node, parent = draft.node(task), draft.node(host)
        if node in parent.lineage():
            raise _refuse(task, "it would go inside itself")
        if host.is_protected:
            raise _refuse(task, f'"{host.name}" is closed to orgagent')
        if host.file is not task.file:
            _carry_over(draft, task, host.file)
        if self.group:
            parent = draft.heading(
                parent, inert_title(self.group, host.file.settings.keywords) or "Other"
            )
            if self.grouped_by and not parent.origin:
                draft.edit(parent).set_property(GROUPED_BY, inert(self.grouped_by))
        if node.parent is parent and self.position is None:
            return
        draft.place(parent, [(node, self.position)])
        draft.relocated.append(task)
        _keep_inheritance(draft, task, parent.origin or host)
        if parent.entry.style.logs_refiling:
            entry, style = draft.edit(node), parent.entry.style
            entry.add_log(f"Refiled on {style.log_stamp(draft.now)}", "", style.log_drawer(host))


def _keep_inheritance(draft: Draft, task: Task, host: Task) -> None:
    assert task.parent
    entry, inherited = draft.edit(draft.node(task)), host.tags_passed_on
    lost = [tag for tag in task.inherited_tags if tag not in inherited]
    # The export looks at every ancestor's tags, inherited or not.
    excluding = export.excluding_tags(task.file.settings)
    excluding -= {tag for node in host.lineage() for tag in node.tags}
    lost += (tag for node in task.parent.lineage() for tag in node.tags if tag in excluding)
    carried = [tag for tag in lost if tag.lower() not in _ABOUT_THE_HEADLINE_ALONE]
    entry.set_tags(list(dict.fromkeys(carried)))
    if category(task) != category(host) and "CATEGORY" not in task.properties:
        entry.set_property("CATEGORY", category(task))
    # A new file gets the settings of the old one.
    _keep_properties(draft, task, host if host.file.text else task.file.root)


def _keep_properties(draft: Draft, task: Task, host: Task) -> None:
    """Write down what Org always inherits, where the host would pass on something else."""
    kept = {}
    if (logging := task.inherited("LOGGING")) and logging != host.inherited("LOGGING"):
        kept["LOGGING"] = logging
    if any(map(source_blocks.has_code, task.subtree)):
        offered = source_blocks.header_arguments(host)
        had = source_blocks.header_arguments(task)
        if source_blocks.header_arguments(task.parent or task) != offered:
            kept |= {name.lower(): value for name, value in had.items()}
    entry = draft.edit(draft.node(task), (f"property {name.upper()}" for name in kept))
    entry.set_properties(kept)


def _carry_over(draft: Draft, task: Task, file: PlanFile) -> None:
    """Make the subtree readable in another file: a new one gets the old one's settings."""
    if why := why_it_cannot_leave(draft.forest, task):
        raise _refuse(task, why)
    _check_keyword_macros(task, file)
    _check_ids_are_found(draft.forest, task, file)
    source, root = task.file, draft.node(file.root)
    if not file.text:
        lines = [
            f"#+{name}: {value}\n" for name, value in source.settings.sources if name in _READING
        ]
        if file.path.parent != source.path.parent:  # some abbreviations must be spelt anew
            lines = [line for line in lines if not line.startswith("#+LINK:")]
        lines[:0] = _inherited_drawer(source.root)
        if variables := first_line_variables(source.text):
            lines.insert(0, f"# -*-{variables}-*-\n")
        if not root.children:
            draft.edit(root).text = "".join([*lines, "\n"]) if lines else ""
            draft.new_settings.add(file.path)
            if block := local_variables(source.text):
                draft.new_variables[file.path] = source.text[block].removesuffix("\n") + "\n"
        abbreviations.define_missing(draft, task, file)
        return
    defined = abbreviations.defined_in(file)
    for name, expansion in abbreviations.needed_in(task, file):
        if defined.get(name) != expansion:
            raise _refuse(task, f"{file.path.name} lacks its #+LINK: {name} {expansion}")
    text = source.text[task.start : task.subtree_end]
    macros = set(source.settings.lines.get("MACRO", ()))
    for line in macros.difference(file.settings.lines.get("MACRO", ())):
        if line and "{{{" + line.split()[0] in text:
            raise _refuse(task, f"{file.path.name} lacks its #+MACRO: {line.split()[0]}")
    for each in task.subtree:
        _check_inline_keywords(each, file)
        if each.keyword and (keyword := _keyword_in(file, each)) != each.keyword:
            draft.edit(draft.node(each), ["keyword"]).set_keyword(each.keyword, keyword)


def _check_keyword_macros(task: Task, file: PlanFile) -> None:
    """A macro such as {{{title}}} stands for a `#+` line of whichever file it is in."""
    for macro in _KEYWORD_MACRO.finditer(task.file.text, task.start, task.subtree_end):
        name = (macro[1] or macro[2]).upper()
        here, there = (each.settings.lines.get(name) or [] for each in (task.file, file))
        if here != there:
            raise _refuse(task, f"a macro in it uses #+{name}, which differs in {file.path.name}")


def _check_inline_keywords(task: Task, file: PlanFile) -> None:
    here, there = task.file.settings.keywords, file.settings.keywords
    for heading in task.inline_headings:
        word = heading.partition(" ")[0]
        if word in here and (word not in there or there[word].done != here[word].done):
            raise _refuse(task, f"{file.path.name} lacks the keyword {word} of its inline task")


def _check_ids_are_found(forest: Forest, task: Task, file: PlanFile) -> None:
    """org-id looks in the agenda files. Only Emacs can tell it of an entry that leaves them."""
    if not task.file.settings.defaults.in_agenda or file.settings.defaults.in_agenda:
        return
    if identifier := id_in_use(forest, task):
        remedy = "add that file to org-agenda-files first"
        raise _refuse(task, f"org-id would not find {identifier} in {file.path.name}; {remedy}")


def id_in_use(forest: Forest, task: Task) -> str | None:
    """An ID in the subtree that a link or a dependency names."""
    for identifier in filter(None, (node.id for node in task.subtree)):
        if sum(file.text.count(identifier) for file in forest.files.values()) > 1:
            return identifier
    return None


def _inherited_drawer(root: Task) -> list[str]:
    """The lines of a file's own property drawer, less those that name that very file."""
    drawer = PROPERTY_DRAWER.search(root.text) if root.properties else None
    lines = drawer[1].splitlines(keepends=True) if drawer else []
    lines = [line for line in lines if not _NAMES_A_FILE.match(line)]
    return [":PROPERTIES:\n", *lines, ":END:\n"] if lines else []


def _keyword_in(file: PlanFile, task: Task) -> str:
    """Its own keyword, or else one that means the same there."""
    assert task.keyword
    meaning = task.file.statuses[task.keyword]
    known = (
        file.settings.writable_keywords if task.file.settings.sequences else file.settings.keywords
    )
    alike = [
        name
        for name, word in known.items()
        if word.done == task.done and file.statuses[name] == meaning
    ]
    if task.keyword in alike or (alike and meaning != "closed"):
        return task.keyword if task.keyword in alike else alike[0]
    raise _refuse(task, f"{file.path.name} has no keyword that means {task.keyword}")


class Reorder(Operation, frozen=True):
    """Put all of a headline's children in this order."""

    children: tuple[Ref, ...]

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, *self.children)

    def apply(self, draft: Draft) -> None:
        host = draft.task(self.task)
        parent = draft.node(host)
        order = [draft.node(draft.task(child)) for child in self.children]
        if len(order) != len(parent.children) or set(order) != set(parent.children):
            raise Refused("a new order must name each child once", "", host.file.path, host.line)
        if host.level and host.flag("ORDERED"):
            raise Refused(
                f'the children of "{host.name}" are ORDERED', "", host.file.path, host.line
            )
        numbers = {node: number for number, node in enumerate(parent.children)}
        runs = matching_runs(list(numbers.values()), [numbers[node] for node in order])
        staying = {index for _, start, length in runs for index in range(start, start + length)}
        draft.place(
            parent, [(node, index) for index, node in enumerate(order) if index not in staying]
        )


class Merge(Operation, frozen=True):
    """Fold a task into one of the same title, which takes its text, children and properties."""

    into: Ref

    @property
    def targets(self) -> tuple[Ref, ...]:
        return (self.task, self.into)

    def apply(self, draft: Draft) -> None:
        task, keeper = headline(draft, self.task), headline(draft, self.into)
        if why := why_not_merged(task, keeper):
            raise Refused(f'"{task.name}" cannot be merged: {why}', "", task.file.path, task.line)
        node, kept = draft.node(task), draft.node(keeper)
        entry = draft.edit(kept)
        entry.set_tags(task.tags)
        for name, value in task.properties.items():
            if name not in entry.properties:
                entry.set_property(name, value)
            elif entry.properties[name] != value:
                entry.append(f"{entry.indent}A merged copy had {name} {inert(value)}.\n")
        for name, stamp in task.planning.items():
            if name not in keeper.planning and f"{name}:" not in entry.text:
                entry.set_planning(name, stamp)
            elif stamp not in entry.text:
                entry.append(f"{entry.indent}A merged copy had {name} {inert(stamp)}.\n")
        if task.body.strip():
            entry.append(task.body.rstrip("\n") + "\n")
        _remove(draft, node, kept)
        draft.merged[task] = kept


def why_not_merged(task: Task, keeper: Task) -> str | None:
    if task is keeper or task.parent is not keeper.parent or task.name != keeper.name:
        return "they are not two siblings of one title"
    if (task.keyword, task.priority, task.is_inactive) != (
        keeper.keyword,
        keeper.priority,
        keeper.is_inactive,
    ):
        return "their states or priorities differ"
    if task.title != keeper.title and "[[" in task.title:
        return "their titles link to different places"
    if _own_numbers(task) != _own_numbers(keeper):
        return "the numbers in their titles differ"
    for name in ("DEADLINE", "SCHEDULED"):
        if name in task.planning and task.planning[name] != keeper.planning.get(
            name, task.planning[name]
        ):
            return f"each has its own {name}"
    for name in ("ID", "CUSTOM_ID", "TASK_ID", "BLOCKER", "DEPENDS", "ACTION", "VERIFY", "DIR"):
        if name in task.properties and task.properties[name] != keeper.properties.get(
            name, task.properties[name]
        ):
            return f"each has its own {name}"
    if not (task.quotable_in(keeper) and keeper.quotable_in(task)) or (
        task.parent and task.parent.flag("ORDERED")
    ):
        return "one is private, or their order matters"
    return None


def _own_numbers(task: Task) -> list[str]:
    """What looks like a cookie but has nothing to count, as in "Watch episode [2/8]"."""
    has_something_to_count = task.tasks_below or _CHECKBOX.search(task.body)
    numbers = [] if has_something_to_count else COOKIE.findall(task.title)
    return [each for each in numbers if each not in _EMPTY_COOKIES]


def _remove(draft: Draft, node: Node, heir: Node) -> None:
    assert node.parent
    draft.place(heir, [(child, None) for child in node.children])
    del node.parent.children[node]
    draft.recount(node.parent)
