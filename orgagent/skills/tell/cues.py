"""For `tell`: recognise from set English phrases which change to the plan a statement asks for."""

import re
from typing import NamedTuple

from orgagent.api import Task
from orgagent.api.text import words_of
from orgagent.skills.tell.candidates import BASE_FORMS, stem, stems
from orgagent.skills.tell.dates import without_days
from orgagent.skills.tell.instructions import Kind
from orgagent.text.days import NUMBER, number_in


def _phrases(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE)


_ADD = _phrases(
    r"^(?:add|todo|new task|action(?: item)?):?(?: a task(?: to| for)?)?"
    r"|(?:remind me|remember) to|(?:don't|mustn't|must not) forget(?: to)?"
)
_NEED = _phrases(
    r"(?:needs?|have|has|got|ought) to(?! wait)|(?:we|i) (?:also )?need(?= an? )"
    r"|must|should|(?:^|(?<=, |d ))better"
)
_NEGATION = _phrases(r"\w+n't|cannot|not|no|never|nothing|without")
# It stands just before a phrase, and takes it back: "was not really cancelled", "if it failed".
_DENIAL = re.compile(
    r"\b(?:\w+n't|not|never|nothing|if|unless|no longer|no need to) (?:\w+ ){0,2}$", re.IGNORECASE
)
_AND = re.compile(r",? (?:and|but|und|aber|et|mais|y|pero) ")
_WAITS = _phrases(
    r"wait(?:s|ing)? (?:for|on|until|till?)|depend(?:s|ent|ing)? on|(?:blocked|held up) (?:by|on)"
)
_UNTIL = _phrases("until|till?")
_AFTER = _phrases("after(?! all)|once")
_NEED_NOT = _phrases(
    r"(?:\w+n't|not|no longer) (?:really )?(?:have|has|needs?) to|needn't|need not|no need"
)
_CANNOT = re.compile(r"\b(?:can't|cannot) $", re.IGNORECASE)
_BEFORE = _phrases("before")
_REPLACE = _phrases(
    r"instead|rather than|in place of|switch(?:ed|ing)? to|replac(?:e|ed|ing) .+ with"
)
_CAN_START = _phrases(
    r"can (?:now |finally )?(?:start|begin|continue|(?:get|crack|carry|press|go) on"
    r"|get (?:going|started))"
    r"|(?:good|ready|free|clear) to (?:go|start|begin)"
)
_INSTEAD = _phrases("instead")
_DONE = _phrases(r"done|finished|completed?|sorted|taken care of|dealt with|^(?:i |we )?did")
_NOT_YET = _phrases(r"\w+n't|not|never|nearly|almost|half|partly|yet|if|when|will|\w+'ll|be|to")
_ARRIVED = _phrases(r"got|received|arrived|came|(?:has|have) come|turned up|sent")
_DETAILS = re.compile(" (?:from|for|on|about) ")
_NONE_THIS_TIME = _phrases(r"^(?:there's |there is )?no|skipp(?:ed|ing)")
_BY_DAY = _phrases(r"due|deadline|at the latest|no later than|closing date|cut-?off")
# The first that matches decides.
_CUES: tuple[tuple[Kind, re.Pattern[str]], ...] = (
    (
        "split",
        _phrases(
            r"^(?:please )?(?:split|break|divide)"
            r"|(?:split|break|chop|cut) (?:it|this) (?:down|up|into)"
        ),
    ),
    ("replace", _REPLACE),
    (
        "unblocked",
        _phrases(
            r"unblocked|(?:no longer|not) (?:blocked|waiting|on hold|stuck)"
            r"|can (?:go ahead|proceed)|resume"
        ),
    ),
    ("blocked", _phrases(r"blocked|stuck|on hold|waiting (?:for|on)")),
    (
        "cancel",
        _phrases(
            r"^(?:please |let's )?(?:cancel|drop|scrap|skip|forget|abandon|ditch|kill)"
            r"|, (?:so )?(?:cancel|drop|scrap|skip)|cancell?ed|called off|scrapped"
            r"|no longer need\w*|(?:don't|do not) need|not (?:needed|doing|happening)"
        ),
    ),
    ("failed", _phrases(r"failed|didn't work|did not work|fell through")),
)
_AWAY = _phrases(
    r"(?:i'm|i am|i'll be|we're|we are) (?:away|off|out|travell?ing)|^away|^off"
    r"|on (?:holiday|vacation|leave)|out of (?:the )?office|days? off"
)
_MOVE = _phrases(
    r"move[ds]?|push(?:ed)?|postponed?|defer|delay(?:ed)?|(?:re)?schedule"
    r"|wait|do|is (?:now )?on|\w+'ll|will"
)
_EVERY = _phrases(
    r"everything|anything|(?<!after )all (?:of|the|my|our|tasks|that|those)"
    r"|alles|tout ce|todo lo|tutto ciò|tudo o"
)
_THIS = _phrases(r"this(?! (?:morning|afternoon|evening|week|month|year))|it|that|das|dies|ça|esto")
_STANDS_IN = _phrases(r"it|them|(?:some|one|that|this|more)(?= (?:in|out|up)\b|$)")
_PARTS = _phrases(
    rf"in(?:to)? (?P<count>{NUMBER})(?= (?:\w+ )?(?:steps|parts|tasks|subtasks|pieces)|\W*$)"
)
_NAMED_PARTS = re.compile(r"(?:\binto |: )(?P<parts>[^:]+)$", re.IGNORECASE)
_BETWEEN_PARTS = re.compile(r",? and |, ")
_NEW_WAY = _phrases(
    r"(?:use|using|go(?:ing)? with|switch(?:ed|ing)? to|replace .+ with) (?P<thing>.+?)"
    r"(?= instead| rather than| in place of|[,.;]|$)"
)


def kind_of(said: str, task: Task | None, names_a_day: bool) -> Kind | None:
    """Return what the statement asks for, or None if no phrase tells. `task` is what it names."""
    if names_a_day and _affirms(_AWAY, said):
        return "away"
    states_a_need = _NEED.search(said) and not _NEGATION.search(said)
    if _affirms(_ADD, said) or (states_a_need and task is None):
        return "add"
    for kind, cue in _CUES:
        # "On Friday instead" moves a task, and replaces nothing.
        is_a_move = kind == "replace" and names_a_day and not _NEW_WAY.search(said)
        if _affirms(cue, said) and not is_a_move:
            return kind
    if task and task.repeats and _affirms(_NONE_THIS_TIME, said):
        return "cancel"
    if task and task.status == "waiting" and _affirms(_CAN_START, said):
        return "unblocked"
    if names_a_day and _affirms(_BY_DAY, said):
        return "deadline"
    if _says_done(said, task):
        return "done"
    if names_a_day and (_MOVE.search(said) or _INSTEAD.search(said)):
        return "schedule"
    if states_a_need and task and not set(stems(task.name)) <= set(stems(said)):
        return "add"
    return None


def _affirms(cue: re.Pattern[str], said: str) -> bool:
    found = cue.search(said)
    return bool(found and not _DENIAL.search(said[: found.start()]))


def takes_back_a_change(said: str) -> bool:
    """Whether it has a phrase for a change only to deny it, as in "the cake is not cancelled"."""
    phrases = [_AWAY, _ADD, _BY_DAY, _DONE, *(cue for _, cue in _CUES)]
    return any(cue.search(said) and not _affirms(cue, said) for cue in phrases)


def _says_done(said: str, task: Task | None) -> bool:
    """Whether it says "done", or has the title's own verb in the past, as "paid" for "Pay"."""
    if _NOT_YET.search(said):
        return False
    if _DONE.search(said):
        return True
    # A waiting task's title may be what is waited for, as in "Quote from the printer".
    if task and task.status == "waiting" and _ARRIVED.search(said):
        awaited = set(stems(_DETAILS.split(task.name)[0]))
        if awaited and awaited <= set(stems(said)):
            return True
    verb = words_of(task.name)[:1] if task else []
    past = [word for word in words_of(said) if word in BASE_FORMS or word.endswith("ed")]
    return bool(verb) and stem(verb[0]) in map(stem, past)


class Order(NamedTuple):
    """What a statement says of the order of two tasks."""

    later: str  # the words about the task that would wait
    earlier: str
    is_denied: bool  # it need not wait


def order_in(said: str) -> Order | None:
    """Read "A has to wait for B" and "A no longer depends on B"."""
    cue = _WAITS.search(said) or _BEFORE.search(said) or _UNTIL.search(said) or _AFTER.search(said)
    if not cue:
        return None
    first, second = said[: cue.start()], said[cue.end() :]
    is_negated = bool(_NEGATION.search(first))
    is_waived = bool(_NEED_NOT.search(first))
    if cue.re is _WAITS:
        # "Can't wait for" is only eagerness.
        return None if _CANNOT.search(first) else Order(first, second, is_negated)
    if cue.re is _BEFORE and (is_waived or not is_negated):
        return Order(second, first, is_waived)
    if cue.re is _AFTER and is_negated and not is_waived and not _UNTIL.search(first):
        return None
    # "Not A before B" and "not A until B" both make A wait.
    return Order(first, second, is_waived)


def around_an_and(said: str) -> list[str]:
    """Split a sentence into its clauses, unless it sets one thing against another."""
    if _REPLACE.search(said) or order_in(said):
        return [said]
    return _AND.split(said)


def is_explicit_addition(said: str) -> bool:
    """Whether it asks outright for a new task, where "we need to" only suggests one."""
    return _affirms(_ADD, said)


def says_more_than_done(said: str, task: Task) -> bool:
    """Whether it has a word beyond the task's title, its day, and that it is done."""
    return not set(stems(_DONE.sub("", without_days(said)))) <= set(stems(task.name))


def means_several(said: str) -> bool:
    """Whether it is about everything on a topic."""
    return bool(_EVERY.search(said))


def points_at_a_task(said: str) -> bool:
    """Whether it has a word such as "this", which may stand for the task at point."""
    return bool(_THIS.search(said))


def part_count(said: str) -> int | None:
    """Return the number in "split this in three"."""
    found = _PARTS.search(said)
    return number_in(found["count"]) if found else None


def named_parts(said: str) -> tuple[str, ...]:
    """Return the titles in "split this into draft, review and print"."""
    found = _NAMED_PARTS.search(said)
    parts = _BETWEEN_PARTS.split(found["parts"]) if found else []
    return tuple(map(as_title, parts)) if len(parts) > 1 else ()


def new_title(said: str, kind: Kind) -> str:
    """Return the title of the task that is to be added, or nothing if the wording hides it."""
    if kind == "replace":
        found = _NEW_WAY.search(said)
        return f"Use {found['thing']}" if found else ""
    found = _ADD.search(said) or _NEED.search(said)
    return as_title(said[found.end() :]) if found else ""


def needs_its_sentence(title: str) -> bool:
    """Whether a title has a word such as "it", which stands for something said before."""
    return bool(_STANDS_IN.search(title))


def as_title(words: str) -> str:
    """Give words a capital, and no punctuation around them."""
    title = words.strip(" :.,!")
    return title[:1].upper() + title[1:]
