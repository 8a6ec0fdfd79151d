"""Keep a file's Local Variables at its end, since Emacs looks for them nowhere else."""

from orgagent.change.draft import Draft, Node, Revision
from orgagent.change.parts import line_parts
from orgagent.errors import Refused
from orgagent.org.blocks import footnote_closer
from orgagent.org.file_variables import first_line_variables, local_variables
from orgagent.plan.task import PlanFile, Task


def keep_variables_last(draft: Draft, revision: Revision) -> bool:
    """Put them at the end if they are not there, and say whether that was needed."""
    file = revision.before
    if file.path in draft.new_variables:
        _end_with(draft, revision.nodes[-1], draft.new_variables[file.path])
        return True
    trailer = _trailer(file)
    if not trailer or revision.after.text.rstrip().endswith(trailer.rstrip()):
        return False
    holder, last = file.nodes[-1], revision.nodes[-1]
    node = draft.merged.get(holder) or draft.node(holder)
    if node is not last and not node.children and _is_their_heading(holder, trailer):
        siblings = revision.nodes[0].children
        if node in siblings and not node.moved:
            siblings[node] = siblings.pop(node)  # which makes it the last
            return True
    _move_lines(draft, trailer, node, last)
    return True


def check_variables_kept(revision: Revision) -> None:
    """Refuse a change that hides the file's variables from Emacs, or brings up others."""
    before, after = _opening(revision.before.text), _opening(revision.after.text)
    if revision.before.text and before != after:
        cause = "refused: this would change which Local Variables Emacs finds"
        raise Refused(cause, "put them at the very end of the file", revision.before.path)
    first_line = first_line_variables(revision.before.text)
    if first_line and first_line != first_line_variables(revision.after.text):
        cause = "refused: the `-*-` line would no longer be first"
        raise Refused(cause, "", revision.before.path, 1)


def _opening(text: str) -> str | None:
    """The first line of the Local Variables that Emacs would find."""
    place = local_variables(text)
    return text[place].partition("\n")[0] if place else None


def _trailer(file: PlanFile) -> str:
    """The block with any page break before it, if it ends the file's last entry."""
    text = file.text
    place = local_variables(text)
    if not place or text[place.stop :].strip() or place.start < file.nodes[-1].start:
        return ""
    start = place.start
    if text.endswith("\n\f\n", 0, start):
        start -= len("\f\n")
    return text[start : place.stop].removesuffix("\n") + "\n"


def _is_their_heading(holder: Task, trailer: str) -> bool:
    """As in `* COMMENT Local variables`."""
    only_them = holder.body.strip() == trailer.strip() and "variables" in holder.name.casefold()
    return not holder.status and (only_them or holder.commented or holder in holder.file.unquotable)


def _move_lines(draft: Draft, lines: str, source: Node, target: Node) -> None:
    """Move the lines to the end of `target`, if `source` still holds them."""
    entry = draft.edit(source, line_parts(lines))
    head, found, tail = entry.text.rpartition(lines)
    if found:
        entry.text = head + tail
        _end_with(draft, target, lines)


def _end_with(draft: Draft, node: Node, lines: str) -> None:
    entry = draft.edit(node)
    entry.text += footnote_closer(entry.text) + lines
