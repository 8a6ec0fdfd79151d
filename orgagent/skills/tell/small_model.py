"""Ask a small model short questions about a user's statement, such as which task it means.

Each question has fixed instructions and examples, which a local model reads only once.
"""

from collections.abc import Sequence
from string import ascii_uppercase
from typing import Annotated

import msgspec

from orgagent.api import Context, Task
from orgagent.api.questions import Example, MultipleChoice
from orgagent.api.text import clip
from orgagent.skills.tell.candidates import stems
from orgagent.skills.tell.cues import as_title
from orgagent.skills.tell.instructions import Kind

_TITLE_TOKENS = 20
_STATEMENT_TOKENS = 120

_NO_TASK = "none"


def _pairing(said: str, title: str) -> str:
    # The message comes first, so that a local model reads it once for all the tasks.
    return f"Message: {said}\nTask: {title}"


def _about(said: str, title: str, label: str) -> Example:
    return Example(_pairing(said, title), label)


# One task at a time. From a list it often picks some task even where none is meant.
_TASK_QUESTION = MultipleChoice(
    "Does the message give news of this very task, perhaps in other words? Answer yes or no.",
    (
        _about("nobody will take pictures after all", "Find a photographer", "yes"),
        _about("nobody will take pictures after all", "Book the band", "no"),
        _about("had my filling, didn't hurt", "see dentist", "yes"),
        _about("we're out of gas, get a bottle", "Pack the tent", "no"),
        _about("the roof is fixed", "Dach reparieren", "yes"),
        _about("taxman's had his forms", "Renew the passport", "no"),
        _about("the motor passed its test", "Wash the car", "no"),
        _about("the motor passed its test", "car inspection", "yes"),
    ),
    # No word of the title backs this choice, and a wrong task is the worst mistake.
    stricter={"yes": 0.7},
)

# The task at point counts as meant unless the model is sure that it is not.
_AT_POINT_QUESTION = _TASK_QUESTION._replace(stricter={"no": 0.85})
_LIST_QUESTION = MultipleChoice(
    "Which task on the to-do list is the message about? Answer with its letter. "
    "If the message is about something else, answer none.",
    (
        Example(
            "A. Wash the car\nB. Phone the vet\nC. Find a photographer\n"
            "Message: nobody will take pictures after all",
            "C",
        ),
        Example("A. Mow the lawn\nB. Renew the passport\nMessage: I cooked dinner", _NO_TASK),
        Example("A. Dach reparieren\nB. Geschenk kaufen\nMessage: the roof is fixed", "A"),
        Example(
            "A. Print the map\nB. Pack the tent\nC. Charge the lamp\n"
            "Message: we must also insure the boat",
            _NO_TASK,
        ),
        Example("A. Sign the lease\nB. Plan the menu\nMessage: short meeting today", _NO_TASK),
    ),
    # No word of the title backs this choice, and a wrong task is the worst mistake.
    least_probability=0.75,
)

# A small model understands these words better than ours.
_KINDS: dict[str, Kind | None] = {
    "done": "done",
    "cancel": "cancel",
    "replace": "replace",
    "later": "schedule",
    "due": "deadline",
    "stuck": "blocked",
    "resume": "unblocked",
    "failed": "failed",
    "split": "split",
    "new": "add",
    "absent": "away",
    "nothing": None,
}


def _example(title: str, said: str, label: str) -> Example:
    return Example(f"Task: {title}\nMessage: {said}", label)


_KIND_QUESTION = MultipleChoice(
    """\
A person sends a message about a task on their to-do list. Say what it means for the task:
done: it has been carried out, or what it was for has happened
cancel: it will not be done at all
replace: something else will be done in its place
later: it will be done on another day
due: its deadline is given
stuck: it cannot go on for now
resume: it was stuck, and work on it can now start
failed: it was tried, and went wrong
split: it is to be broken into smaller steps
new: the person still has to do some other thing
absent: the person will be away
nothing: no change, or just a remark""",
    (
        _example("Wash the car", "car's clean now", "done"),
        _example("Rent a boat", "no boat, it costs too much", "cancel"),
        _example("Book the hotel", "hotel is full, we'll camp", "replace"),
        _example("Rasen mähen", "den Rasen mähe ich am Montag", "later"),
        _example("Post the parcel", "parcel is on its way", "done"),
        _example("Write the essay", "still working on the essay", "nothing"),
        _example("Lay the carpet", "carpet: no word from the shop, can't start", "stuck"),
        _example(_NO_TASK, "hay que comprar pilas", "new"),
        _example("Get the permit (waiting)", "permit arrived", "done"),
        _example("Send the form", "they want the form by 3 May", "due"),
        _example("Build the shed (waiting)", "the wood came so I can start the shed", "resume"),
        _example("Fenster putzen", "Fenster sind geputzt", "done"),
        _example(_NO_TASK, "je suis en congé vendredi", "absent"),
        _example("Repeindre le salon", "finalement on ne repeint pas", "cancel"),
        _example("Clean the oven", "the oven also needs a new bulb", "new"),
        _example("Llamar al banco", "llamé al banco", "done"),
        _example("Bake the bread", "had a go at the bread, total disaster", "failed"),
        _example("Fix the tap", "tap is still dripping", "nothing"),
        _example("Clear the attic", "too big for one go, make it three jobs", "split"),
        _example("See the dentist", "dentist has put me down for the 9th", "later"),
        _example("Print the photos", "the photos are going to look great", "nothing"),
        _example(_NO_TASK, "watched a good film", "nothing"),
    ),
    least_probability=0.55,
    stricter={"new": 0.8},
)
# Asked among all the kinds, it takes any good news of a waiting task for its end.
_OVER_QUESTION = MultipleChoice(
    "A task was waiting, and there is news. Has the task itself been carried out, or is it only "
    "now possible to start it? Answer done or resume.",
    (
        _example("Get the permit", "permit arrived", "done"),
        _example("Build the shed", "permit arrived, so the shed can go up", "resume"),
        _example("Zaun streichen", "Farbe ist da, jetzt kann ich streichen", "resume"),
        _example("Return the router", "dropped the router off", "done"),
    ),
)
_NEED_A_DAY = ("schedule", "deadline", "away")

_NEW_TITLE = """\
Write the title of the new to-do item that the message calls for, in a few words and in the \
language of the message."""


class _NewTask(msgspec.Struct):
    title: Annotated[str, msgspec.Meta(min_length=3, max_length=80)]


_TITLE_EXAMPLES = (
    Example(
        "Old task: Book the hotel\nMessage: hotel is full, we'll go to the campsite",
        _NewTask("Book the campsite"),
    ),
    Example("Message: hay que comprar pilas", _NewTask("Comprar pilas")),
    Example("Old task: Bake a pie\nMessage: no pie, ice cream will do", _NewTask("Get ice cream")),
    Example("Message: oh and the boat isn't insured yet", _NewTask("Insure the boat")),
)


def tasks_meant(
    context: Context, said: str, tasks: Sequence[Task], at_point: Task | None
) -> tuple[Task, ...]:
    """Return the tasks that the statement may mean in other words than their titles'.

    If the task at point is one, the others are not considered.
    """
    for here in context.shown([at_point] if at_point else []):
        is_ruled_out = _is_about(context, said, here, _AT_POINT_QUESTION) == "no"
        if not is_ruled_out and not context.model_failures:
            return (context.forest.own(here),)
    others = context.shown(task for task in tasks if task is not at_point)
    meant = [task for task in others if _is_about(context, said, task, _TASK_QUESTION) == "yes"]
    return tuple(map(context.forest.own, meant))


def _is_about(context: Context, said: str, task: Task, question: MultipleChoice) -> str | None:
    text = _pairing(clip(said, _STATEMENT_TOKENS), clip(task.name, _TITLE_TOKENS))
    return context.public().choose(task, question, text, ("yes", "no"))


def likeliest_task(context: Context, said: str, tasks: Sequence[Task]) -> tuple[Task, ...]:
    """Return the one task that stands out, for a statement that is plainly about some task."""
    by_letter = dict(zip(ascii_uppercase, context.shown(tasks), strict=False))
    if not by_letter:
        return ()
    lines = [f"{letter}. {clip(task.name, _TITLE_TOKENS)}" for letter, task in by_letter.items()]
    question = "\n".join([*lines, _message(said)])
    labels = [*by_letter, _NO_TASK]
    label = context.public().choose(by_letter["A"], _LIST_QUESTION, question, labels)
    return (context.forest.own(by_letter[label]),) if label in by_letter else ()


def kind_meant(
    context: Context, said: str, task: Task | None, by_rule: Kind | None, names_a_day: bool
) -> Kind | None:
    """Return what the statement asks for. `by_rule` stands where the model is unsure."""
    if by_rule and by_rule != "failed":  # a failure may come with a new way
        return by_rule
    labels = [label for label, kind in _KINDS.items() if _is_possible(kind, task, names_a_day)]
    question = f"Task: {_name(context, task)}\n{_message(said)}"
    about = _public_root(context)
    label = context.public().choose(about, _KIND_QUESTION, question, labels)
    if label == "done" and "resume" in labels:
        label = context.public().choose(about, _OVER_QUESTION, question, ("done", "resume"))
    if label is None or (by_rule and _KINDS[label] != "replace"):
        return by_rule
    return _KINDS[label]


def _is_possible(kind: Kind | None, task: Task | None, names_a_day: bool) -> bool:
    if kind in _NEED_A_DAY:
        return names_a_day
    if kind == "cancel" and task and task.repeats:
        return True  # that only skips a round
    if kind in ("blocked", "cancel"):
        return not names_a_day  # it hears "not on Monday" as "never"
    if kind in ("replace", "add") and task:
        return not names_a_day  # it takes a move to another day for a new task
    if kind == "unblocked":
        return task is not None and task.status in ("waiting", "failed", "someday")
    return True


def title_meant(context: Context, said: str, replaced: Task | None) -> str:
    """Return a title for the new task, or nothing if the model's has no new word of the user's."""
    if not context.model:
        return ""
    question = _message(said)
    new_words = set(stems(said))
    if replaced:
        question = f"Old task: {_name(context, replaced)}\n{question}"
        new_words -= set(stems(replaced.name))
    reply = context.public().ask(
        _public_root(context), question, _NewTask, instructions=_NEW_TITLE, examples=_TITLE_EXAMPLES
    )
    if reply is None or new_words.isdisjoint(stems(reply.title)):
        return ""
    return as_title(" ".join(reply.title.split()))


def _name(context: Context, task: Task | None) -> str:
    shown = context.shown([task] if task else [])
    if not shown:
        return _NO_TASK
    name = clip(shown[0].name, _TITLE_TOKENS)
    return f"{name} (waiting)" if shown[0].status == "waiting" else name


def _message(said: str) -> str:
    return f"Message: {clip(said, _STATEMENT_TOKENS)}"


def _public_root(context: Context) -> Task:
    """A place to report a failed question at, when the question is about no task."""
    roots = context.shown(context.scope)
    return roots[0] if roots else context.public().scope[0]
