"""State changes, logged as `org-todo` would log them in that file."""

from orgagent.change.draft import Draft
from orgagent.errors import Refused
from orgagent.org.entry import Entry
from orgagent.org.settings import Keyword, Logging, read_keywords
from orgagent.org.timestamps import REPEATING, format_moment, repeated
from orgagent.plan.status import STATUS_TAGS, Status, keyword_status
from orgagent.plan.task import Task

_TAG_FOR: dict[Status, str] = {"cancelled": "cancelled", "failed": "failed", "waiting": "blocked"}


def set_state(draft: Draft, task: Task, status: Status, reason: str) -> None:
    if not task.level:
        raise Refused("a file has no state", "name a headline", task.file.path)
    if task.repeats and status == "cancelled":
        raise Refused(
            f'"{task.name}" repeats, so it is never closed', "remove its repeater first", task.file.path, task.line
        )
    if task.repeats and status == "done":
        _repeat(draft, task, reason)
        return
    keyword, tag = spelling(task, status)
    node = draft.node(task)
    entry = draft.edit(node, ["keyword", "CLOSED"])
    entry.set_keyword(entry.keyword, keyword.name)
    _set_status_tag(draft, task, tag)
    if node.parent:
        draft.recount(node.parent)
    logged_reason = keyword.name != task.keyword and _log_change(draft, task, entry, keyword, reason)
    if reason and not logged_reason:
        add_note(draft, entry, reason)


def _set_status_tag(draft: Draft, task: Task, tag: str | None) -> None:
    stale = [own for own in task.tags if own.lower() in STATUS_TAGS and own != tag]
    draft.edit(draft.node(task), (f"tag {own}" for own in stale)).set_tags([tag] if tag else [], stale)


def add_note(draft: Draft, entry: Entry, text: str) -> None:
    entry.add_log(f"Note taken on [{format_moment(draft.now)}]", f"orgagent: {text}", "LOGBOOK")


def _repeat(draft: Draft, task: Task, reason: str) -> None:
    """Complete one round: the dates move on, and the task is open again."""
    if draft.actor == "model":
        raise Refused(f'refused: "{task.name}" would be marked done by a model', "", task.file.path, task.line)
    node, stamp = draft.node(task), f"[{format_moment(draft.now)}]"
    entry = draft.edit(node, ["keyword", "CLOSED", "SCHEDULED", "property LAST_REPEAT"])
    _set_status_tag(draft, task, None)
    keywords = task.file.settings.keywords
    sequence = keywords[task.keyword].sequence if task.keyword else 0
    first = next(word.name for word in keywords.values() if word.sequence == sequence)
    wanted = task.properties.get("REPEAT_TO_STATE", "")
    entry.set_keyword(entry.keyword, wanted if wanted in keywords else first)
    entry.set_planning("CLOSED", None)
    if not REPEATING.match(task.planning.get("SCHEDULED", "")):
        entry.set_planning("SCHEDULED", None)
    draft.rewrite(node, lambda line: REPEATING.sub(lambda found: repeated(found[0], draft.now), line))
    done = spelling(task, "done")[0]
    logging = entry.style.log_repeat(task) or _state_logging(task, done)
    if entry.style.log_repeat(task) or "CLOCK:" in task.text:
        entry.set_property("LAST_REPEAT", stamp)
    if logging:
        entry.add_log(_state_line(done.name, task.keyword, stamp), "", entry.style.log_drawer(task))
    if reason:
        add_note(draft, entry, reason)


def _state_line(new: str, old: str | None, stamp: str) -> str:
    return "State {:12} from {:12} {}".format(f'"{new}"', f'"{old}"' if old else "", stamp)


def spelling(task: Task, status: Status) -> tuple[Keyword, str | None]:
    """A keyword that the user's Emacs knows, and the tag that carries the status where no keyword does."""
    settings = task.file.settings
    own = settings.keywords.get(task.keyword or "")
    known = sorted(settings.writable_keywords.values(), key=lambda word: bool(own) and word.sequence != own.sequence)  # type: ignore[union-attr]
    closing = status in ("done", "cancelled")

    def meaning(word: Keyword) -> Status:
        return keyword_status(word, task.file.vocabulary.statuses)

    side = [word for word in known if word.done == closing]
    if exact := next((word for word in side if meaning(word) == status), None):
        return exact, None
    if own and not own.done and not closing and status in _TAG_FOR:
        return own, _TAG_FOR[status]
    neutral = [word for word in side if meaning(word) in (("done", "closed") if closing else ("open", "active"))]
    if not neutral or status == "someday":
        raise Refused(
            f"this file has no keyword for a task that is {status}",
            "add one to its keywords",
            task.file.path,
            task.line,
        )
    return min(neutral, key=lambda word: meaning(word) == "closed"), _TAG_FOR.get(status)


def _log_change(draft: Draft, task: Task, entry: Entry, keyword: Keyword, reason: str) -> bool:
    """Stamp and log the change, and say whether the log took the reason."""
    style, stamp = entry.style, f"[{format_moment(draft.now)}]"
    log_done, drawer = style.log_done(task), style.log_drawer(task)
    now_done = keyword.done and not task.done
    if now_done and log_done:
        entry.set_planning("CLOSED", stamp)
    elif not keyword.done:
        entry.set_planning("CLOSED", None)
    how = _state_logging(task, keyword)
    if how:
        heading = _state_line(keyword.name, task.keyword, stamp)
    elif now_done and log_done == "note":
        heading, how = f"CLOSING NOTE {stamp}", "note"
    else:
        return False
    with_reason = how == "note" and bool(reason)
    entry.add_log(heading, f"orgagent: {reason}" if with_reason else "", drawer)
    return with_reason


def _state_logging(task: Task, keyword: Keyword) -> Logging:
    local = task.inherited("LOGGING")
    rules = task.file.settings.keywords if local is None else read_keywords((local,))
    entering, leaving = rules.get(keyword.name), rules.get(task.keyword or "")
    return (entering.on_entry if entering else "") or (leaving.on_exit if leaving else "")
