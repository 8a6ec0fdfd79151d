"""Turn the name of a proposal's action into a phrase for the user to read."""

# `{}` stands for the task. Any other action is a verb that can take the task as its object.
_PHRASES = {
    "add": "add tasks under {}",
    "blocked": "mark {} as blocked",
    "clarify": "give {} a first step",
    "close": "mark {} done",
    "deadline": "set the deadline of {}",
    "depend": "add a dependency to {}",
    "depends": "add a dependency to {}",
    "done": "mark {} done",
    "emergency": "park work in {}",
    "failed": "mark {} as failed",
    "hold": "mark {} as blocked",
    "independent": "remove a dependency from {}",
    "learn": "learn a method from {}",
    "move deadline": "move the deadline of {}",
    "note": "add a note to {}",
    "record": "record the audit on {}",
    "release": "note on {} that the wait is over",
    "report": "report on {}",
    "unblocked": "open {} again",
    "undate": "remove the date of {}",
}


def action_phrase(action: str, task: str) -> str:
    """What an action does to a task, as in "mark it done" for `close` and "it"."""
    if action in _PHRASES:
        return _PHRASES[action].format(task)
    return f"{action} {task}"
