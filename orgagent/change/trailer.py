"""Keep a file's Local Variables at its end, since Emacs looks for them nowhere else."""

from orgagent.change.draft import Draft, Node, Revision
from orgagent.errors import Refused
from orgagent.org.file_variables import local_variables
from orgagent.org.syntax import COOKIE
from orgagent.plan.task import PlanFile, Task


def keep_variables_last(draft: Draft, revision: Revision) -> bool:
    """Move them back to the end if the change has put text after them, and say whether it had."""
    file = revision.before
    trailer = _trailer(file)
    if not trailer or revision.after.text.rstrip().endswith(trailer.rstrip()):
        return False
    holder, last = file.nodes[-1], revision.nodes[-1]
    node = draft.merged.get(holder) or draft.node(holder)
    if node is not last and not node.children and _is_their_heading(holder, trailer):
        siblings = revision.nodes[0].children
        if node in siblings and not node.moved:
            siblings[node] = siblings.pop(node)
            return True
    _move_lines(draft, trailer, node, last)
    return True


def check_variables_kept(revision: Revision) -> None:
    before, after = (_variables(file.text) for file in (revision.before, revision.after))
    if bool(before) != bool(after) or before[:1] != after[:1]:
        cause = "refused: this would change which Local Variables Emacs finds"
        raise Refused(cause, "put them at the very end of the file", revision.before.path)


def _variables(text: str) -> list[str]:
    place = local_variables(text)
    return text[place].splitlines() if place else []


def _trailer(file: PlanFile) -> str:
    """The block with any page break before it, if it ends the file's last entry."""
    text = file.text
    place = local_variables(text)
    if not place or text[place.stop :].strip() or place.start < file.nodes[-1].start:
        return ""
    start = place.start - 2 if text.endswith("\n\f\n", 0, place.start) else place.start
    return text[start : place.stop].removesuffix("\n") + "\n"


def _is_their_heading(holder: Task, trailer: str) -> bool:
    """As in `* COMMENT Local variables`."""
    only_them = holder.body.strip() == trailer.strip() and "variables" in holder.name.casefold()
    return not holder.status and (only_them or holder.commented or holder in holder.file.unquotable)


def _move_lines(draft: Draft, lines: str, source: Node, target: Node) -> None:
    entry = draft.edit(source, (f"line {COOKIE.sub('', line)}" for line in lines.split("\n")))
    head, found, tail = entry.text.rpartition(lines)
    if found:
        entry.text = head + tail
        draft.edit(target).text += lines
