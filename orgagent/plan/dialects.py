"""Read dependencies as org-edna, org-depend, ox-taskjuggler and org-gtd write them."""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import PurePath
from typing import Literal, NamedTuple

from orgagent.errors import OrgagentError
from orgagent.plan import finders
from orgagent.plan.finders import Unreadable
from orgagent.plan.forest import Forest
from orgagent.plan.match import compile_match, property_value
from orgagent.plan.task import PlanFile, Task

Truth = Literal["satisfied", "refuted", "unknown", "conflicted"]
GTD_NEEDS, GTD_BLOCKS = "ORG_GTD_DEPENDS_ON", "ORG_GTD_BLOCKS"
PROPERTIES = ("BLOCKER", "DEPENDS", GTD_NEEDS, GTD_BLOCKS)

_STRING = r'"(?:\\.|[^"\\])*+"'
_WORD = re.compile(rf"([^\s(),{{]++)(?:\(((?:{_STRING}|[^()\"])*+)\))?(?:\s*+\{{([^{{}}]*+)\}})?|[^\s,]")
_ARGUMENT = re.compile(rf"{_STRING}|\S+")
_NO_DAY = datetime(2000, 1, 1)
_GAP = re.compile(r"gap(?:duration|length) +(\S+)")


class Dependency(NamedTuple):
    text: str  # as written
    target: Task | None
    truth: Truth  # of "this lets the task go ahead"
    problem: str = ""  # why it is unknown or conflicted
    firm: bool = False  # this very target must be done: there is no other condition, and no choice of targets
    positional: bool = False  # it names one target by where that stands
    gap: str = ""  # a wait after the target is done


def delivered(target: Task) -> Truth:
    if target.status:
        return "satisfied" if target.status in ("done", "closed") else "refuted"
    if target.is_cancelled or target.open_below:
        return "refuted"
    if not target.tasks_below:
        return "unknown"
    return "satisfied" if any(node.status in ("done", "closed") for node in target.subtree) else "refuted"


@dataclass
class _Clause:
    """Targets, and the conditions under which they block."""

    targets: list[Dependency] = field(default_factory=list)
    conditions: list[tuple[str, list[str]]] = field(default_factory=list)
    consider: str = "any"


class Reader:
    """Reads one file. It records what it took from other files, so that its results can outlive a snapshot."""

    def __init__(self, forest: Forest, file: PlanFile, tasks: Sequence[Task]) -> None:
        self._forest, self._file = forest, file
        self._foreign: dict[str, list[Task]] = {}
        self._searched = False
        self.stated: dict[Task, list[Dependency]] = {}
        for task in tasks:
            for name in PROPERTIES[:3]:
                if value := task.properties.get(name):
                    self.stated.setdefault(task, []).extend(self._read(task, value))
        for task in tasks:
            for name in task.properties.get(GTD_BLOCKS, "").split():
                for waiter in self._named(name)[:1]:
                    if task.id not in waiter.properties.get(GTD_NEEDS, "").split():
                        self.stated.setdefault(waiter, []).append(_until_done(Dependency(GTD_BLOCKS, task, "unknown")))
        ends = (end for task, found in self.stated.items() for end in (task, *(each.target for each in found)))
        self.files = {end.file for end in ends if end}
        del self._forest

    def holds_in(self, forest: Forest) -> bool:
        return not self._searched and all(forest.all_with_id(name) == found for name, found in self._foreign.items())

    def _read(self, task: Task, value: str) -> list[Dependency]:
        clauses = [_Clause()]
        try:
            for word in _WORD.finditer(value):
                name, arguments = word[1], [_unquoted(text) for text in _ARGUMENT.findall(word[2] or "")]
                if not name or name in ("if", "then", "else", "endif") or name.endswith("!"):
                    raise Unreadable(f"orgagent cannot evaluate {word[0]} in a blocker")
                if name.endswith("?"):
                    clauses[-1].conditions.append((name, arguments))
                    continue
                if clauses[-1].conditions:
                    clauses.append(_Clause())
                if name in ("consider", "consideration"):
                    clauses[-1].consider = " ".join(arguments)
                else:
                    gap = found[1] if (found := _GAP.search(word[3] or "")) else ""
                    targets = self._targets(task, name, arguments if word[2] is not None else None)
                    clauses[-1].targets += (target._replace(gap=gap) for target in targets) if gap else targets
            return [dependency for clause in clauses for dependency in _judged(clause)]
        except (Unreadable, OrgagentError) as error:
            return [Dependency(value, None, "unknown", str(error))]

    def _targets(self, task: Task, name: str, arguments: list[str] | None) -> Iterator[Dependency]:
        if name in finders.FINDERS:
            for target in finders.find(task, name, arguments or ()):
                yield Dependency(name, target, "unknown", positional=name in finders.ONE)
        elif arguments is None or name == "ids":
            yield from map(self._by_name, [name] if arguments is None else arguments)
        elif name == "match" and arguments:
            yield from (Dependency(name, other, "unknown") for other in self._matching(arguments) if other is not task)
        elif name == "olp" and len(arguments) == 2:
            yield self._by_path(*arguments)
        else:
            raise Unreadable(f"orgagent cannot evaluate the finder {name}")

    def _named(self, name: str) -> list[Task]:
        if name in self._file.named:
            return self._file.named[name]
        return self._foreign.setdefault(name, self._forest.all_with_id(name))

    def _by_name(self, name: str) -> Dependency:
        found = self._named(name) or self._named(name.removeprefix("id:"))
        if not found:
            return Dependency(name, None, "unknown", f"no task has the ID {name} in the files that were read")
        if len(found) > 1 and len(set(map(delivered, found))) > 1:
            places = " and ".join(f"{task.file.path.name}:{task.line}" for task in found[:3])
            return Dependency(name, found[0], "conflicted", f"{places} share the ID {name}, and are not alike done")
        return Dependency(name, found[0], "unknown")

    def _matching(self, arguments: list[str]) -> list[Task]:
        local = arguments[1:2] in (["file"], ["buffer"])
        self._searched |= not local
        return self._file.derived(_matched, arguments[0]) if local else self._forest.derived(_anywhere, arguments[0])

    def _by_path(self, name: str, path: str) -> Dependency:
        self._searched = True
        files = (file for file in self._forest.files.values() if file.path.name == PurePath(name).name)
        found = next((task for file in files for task in file.nodes[1:] if "/".join(task.path) == path), None)
        return Dependency("olp", found, "unknown", "" if found else f"{name} has no heading {path}, or was not read")


def _matched(file: PlanFile, match: str) -> list[Task]:
    return list(filter(_matcher(match), file.active[1:]))


def _anywhere(forest: Forest, match: str) -> list[Task]:
    found = (task for file in forest.files.values() for task in file.derived(_matched, match))
    return list(filter(forest.is_active, found))


def _unquoted(argument: str) -> str:
    return re.sub(r"\\(.)", r"\1", argument[1:-1]) if argument[:1] == '"' and len(argument) > 1 else argument


def _matcher(match: str) -> Callable[[Task], bool]:
    if re.search(r'"<(?:now|to|yes|[-+])', match):
        raise Unreadable("a blocker that depends on the date cannot be evaluated")
    return compile_match(match, _NO_DAY)


def _until_done(named: Dependency) -> Dependency:
    if named.problem or not named.target:
        return named
    truth = delivered(named.target)
    problem = f"the heading on line {named.target.line} has no state" if truth == "unknown" else ""
    return Dependency(named.text, named.target, truth, problem, True, named.positional, named.gap)


def _condition(name: str, arguments: list[str]) -> Callable[[Task], bool]:
    match name, arguments:
        case "done?", []:
            return lambda task: task.done
        case "todo-state?", [keyword]:
            return lambda task: task.keyword == keyword
        case "has-property?", [key, value]:
            return lambda task: property_value(task, key.upper()) == value
        case "has-tags?", tags:
            return lambda task: not set(tags).isdisjoint(task.all_tags)
        case "matches?", [match]:
            return _matcher(match)
    raise Unreadable(f"only Emacs can evaluate {name}")


def _judged(clause: _Clause) -> Iterator[Dependency]:
    for name, arguments in clause.conditions or [("!done?", [])]:
        if name == "!done?":
            judged = [_until_done(target) for target in clause.targets]
        else:
            holds = _condition(name.removeprefix("!"), arguments)
            judged = [
                each._replace(text=name, truth="refuted" if holds(each.target) != (name[0] == "!") else "satisfied")
                if each.target and not each.problem
                else each
                for each in clause.targets
            ]
        enough = _blocks_from(clause.consider, len(judged))
        if enough > 1:
            passes = sum(each.truth != "satisfied" for each in judged) < enough
            judged = [each._replace(firm=False, truth="satisfied" if passes else each.truth) for each in judged]
        yield from judged


def _blocks_from(consider: str, count: int) -> int:
    """How many of the targets must block for the task to be blocked."""
    if consider in ("any", "all"):
        return 1 if consider == "any" else count
    if not re.fullmatch(r"\d{1,9}|\d?\.\d{1,9}", consider):
        raise Unreadable(f"orgagent cannot evaluate consider({consider})")
    return int(consider) if consider.isdigit() else math.ceil(float(consider) * count)
