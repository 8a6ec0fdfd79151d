"""Translate the nodes of behaviour trees into steps.

A sequence becomes an ordered group, a fallback a group of alternatives, and a leaf a task. Steps
have no negation, so an inverter is pushed down to the leaves by De Morgan's laws.
"""

from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.conditions import Not
from orgagent.htn.fields import MOST_TRIES
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.records import AUTOMATIC
from orgagent.importers.receipt import ReceiptWriter
from orgagent.importers.source import XmlNode, read_count
from orgagent.importers.steps import (
    IMPORTED_ACTION,
    Names,
    decision,
    paragraphs,
    plain,
    sequence,
    subgoal,
    unbound,
)
from orgagent.importers.tree_files import SEQUENCES, SEQUENCES_WITH_MEMORY, SUBTREES, TreeFiles

_DEEPEST = 12  # what lies further down becomes a method of its own
_UNNAMED_SEQUENCE = "In order"

_FALLBACKS = ("Fallback", "AsyncFallback")
_RETRIES = ("RetryUntilSuccessful", "RetryUntilSuccesful")  # early versions misspell it
_DECORATORS = ("Inverter", "ForceSuccess", "ForceFailure", "Repeat", "Delay", *_RETRIES)
_SCRIPTS = ("Script", "ScriptCondition", "SetBlackboard", "UnsetBlackboard", "WasEntryUpdated")
_PRECONDITIONS = ("_skipIf", "_successIf", "_failureIf", "_while")
_HOOKS = (*_PRECONDITIONS, "_onSuccess", "_onFailure", "_onHalted", "_post")
_REACTIVE = (
    "reactive re-ticking: a finished task is not run again, and a running one is not interrupted"
)
_LOST = {
    "ReactiveSequence": _REACTIVE,
    "ReactiveFallback": _REACTIVE,
    "WhileDoElse": _REACTIVE,
    "PipelineSequence": _REACTIVE,
    "KeepRunningUntilFailure": _REACTIVE,
    "Parallel": (
        "its children need not overlap, and are not interrupted when the outcome is settled"
    ),
    "Timeout": "a running task is not interrupted",
}
_UNKNOWN_CONTROL = "its rule for ticking its children is not followed; they are only listed"


class TreeVariant(NamedTuple):
    """A tree as it is called. Each variant needs a method of its own."""

    name: str
    inverted: bool = False
    repeated: bool = False


class _TickContext(NamedTuple):
    """What a node inherits from those above it."""

    receipt: ReceiptWriter
    tree: str
    inverted: bool
    repeated: bool  # the same node may be ticked again after it has failed
    depth: int = 0


class TreeTranslator:
    """Makes a method for each variant of a tree that is asked for or called."""

    def __init__(self, files: TreeFiles) -> None:
        self._files = files
        self._goals = Names()
        self._facts = Names()
        self._titles: dict[TreeVariant, str] = {}
        self._queue: list[TreeVariant] = []
        self._methods: list[Method] = []

    def goal_for(self, variant: TreeVariant) -> str:
        """Return the goal that runs a tree, and queue the tree to be translated."""
        if variant not in self._titles:
            prefix = "Not " if variant.inverted else ""
            self._titles[variant] = self._goals.fresh(prefix + plain(variant.name))
            self._queue.append(variant)
        return self._titles[variant]

    def translate(self) -> list[Method]:
        """Translate the queued trees. Each method comes before those that were split off it."""
        for variant in self._queue:  # it grows as calls are met
            tree, receipt = self._files.trees[variant.name]
            (root,) = _children(tree, receipt, 1)
            context = _TickContext(receipt, plain(variant.name), variant.inverted, variant.repeated)
            position = len(self._methods)
            step = self._step(root, context)
            self._methods.insert(position, _method(self._titles[variant], step))
        return self._methods

    def _split_off(self, step: MethodStep, context: _TickContext) -> MethodStep:
        """Make a method of the step, and return a call of it."""
        title = self._goals.fresh(f"{context.tree}, {step.title}")
        self._methods.append(_method(title, step))
        return subgoal(title)

    def _step(self, node: XmlNode, context: _TickContext) -> MethodStep:
        """Translate a node and all under it. Its pre- and post-condition scripts are only shown."""
        context.receipt.keep(node)
        hooks = [f"{key} = {plain(node.get(key))}" for key in _HOOKS if key in node.attrib]
        if hooks:
            note = "scripts are not evaluated"
            context.receipt.lose(node, note, construct="pre- or post-condition")
        if context.depth > _DEEPEST and len(node):
            return self._split_off(self._step(node, context._replace(depth=0)), context)
        step = self._by_kind(node, context._replace(depth=context.depth + 1))
        if hooks:
            return replace(step, notes=paragraphs(step.notes, *hooks))
        return step

    def _by_kind(self, node: XmlNode, context: _TickContext) -> MethodStep:
        kind = _kind(node)
        if kind in _DECORATORS:
            return self._decorator(node, context)
        if kind in SEQUENCES or kind in _FALLBACKS:
            return self._sequence_or_fallback(node, context)
        if kind == "IfThenElse":
            return self._conditional(node, context) or self._other_control(node, context)
        if len(node):
            return self._other_control(node, context)
        return self._leaf(node, context)

    def _sequence_or_fallback(self, node: XmlNode, context: _TickContext) -> MethodStep:
        """Under an inverter each becomes the other, by De Morgan's laws."""
        kind = _kind(node)
        if kind in SEQUENCES_WITH_MEMORY and context.repeated and len(node) > 1:
            note = "a new attempt starts from its first child, and not from the one that failed"
            context.receipt.lose(node, note)
        steps = [self._step(child, context) for child in _children(node, context.receipt)]
        needs_all = (kind in SEQUENCES) != context.inverted
        combine = _all_of if needs_all else _first_of
        return combine(_name(node), steps)

    def _conditional(self, node: XmlNode, context: _TickContext) -> MethodStep | None:
        """Translate an IfThenElse, or return None unless its test is a single action."""
        test, *branches = _children(node, context.receipt, 2, 3)
        if len(test):
            return None
        leaf = self._step(test, context._replace(inverted=False))
        if IMPORTED_ACTION not in leaf.properties:
            return None
        context.receipt.weaken(node, "a task finds out whether its condition succeeds")
        asking, fact = decision(leaf.properties[IMPORTED_ACTION], self._facts, leaf.notes)
        steps = [self._step(child, context) for child in branches]
        if len(steps) == 1:  # with no else, a failed test fails the node
            steps.append(_constant(succeeds=context.inverted))
        then, otherwise = steps
        return sequence(
            _name(node) or "If, then, else",
            [asking, replace(then, when=fact), replace(otherwise, when=Not(fact))],
        )

    def _other_control(self, node: XmlNode, context: _TickContext) -> MethodStep:
        """List the children of a node whose rule has no counterpart, but for ParallelAll."""
        kind = _kind(node)
        steps = [self._step(child, context._replace(repeated=True)) for child in node.children]
        group = MethodStep(_name(node) or plain(kind), steps=tuple(steps), notes=_ports(node))
        if kind == "ParallelAll" and node.get("max_failures", "1") == "1" and not context.inverted:
            note = "its children may be done in any order, and need not overlap"
            context.receipt.weaken(node, note)
            return group
        context.receipt.lose(node, _LOST.get(kind, _UNKNOWN_CONTROL))
        if "Fallback" in kind:
            return replace(group, kind="oneof")
        return replace(group, ordered="Parallel" not in kind)

    def _leaf(self, node: XmlNode, context: _TickContext) -> MethodStep:
        """Translate an action, a condition, a constant or a call of another tree."""
        kind = _kind(node)
        if kind in ("AlwaysSuccess", "AlwaysFailure"):
            return _constant(succeeds=(kind == "AlwaysSuccess") != context.inverted)
        ports = _ports(node)
        if ports:
            note = "they are shown in the task; there is no blackboard"
            context.receipt.weaken(node, note, construct="ports")
        if callee := self._files.callee(node):
            goal = self.goal_for(TreeVariant(callee, context.inverted, context.repeated))
            return replace(subgoal(goal), notes=ports)
        if node.kind in SUBTREES:
            context.receipt.lose(node, "no imported file defines this tree")
            kind = node.get("ID", kind)
        elif kind in _SCRIPTS:
            context.receipt.lose(node, "scripts are not evaluated, and there is no blackboard")
        action = plain(kind)
        title = _name(node) or action
        if context.inverted:
            notes = f"This is done if {action} fails.\n\n{ports}"
            return _task(f"Not {title}", f"not {action}", notes)
        return _task(title, action, ports)

    def _decorator(self, node: XmlNode, context: _TickContext) -> MethodStep:
        """Translate a node that alters the outcome of its one child, or how often that runs."""
        kind = _kind(node)
        (child,) = _children(node, context.receipt, 1)
        if kind == "Inverter":
            note = "each leaf under it is a task that is done when the leaf's action fails"
            context.receipt.weaken(node, note)
            return self._step(child, context._replace(inverted=not context.inverted))
        if kind == "Delay":
            sleep = _task("Sleep", "Sleep", _ports(node))
            return _all_of(_name(node), [sleep, self._step(child, context)])
        if kind in ("ForceSuccess", "ForceFailure"):
            step = self._step(child, context._replace(inverted=False))
            tried = _first_of(_name(node) or "Try", [step, _constant(succeeds=True)])
            if (kind == "ForceSuccess") != context.inverted:
                return tried
            return _all_of("", [tried, _constant(succeeds=False)])
        return self._repeat_or_retry(node, child, context)

    def _repeat_or_retry(self, node: XmlNode, child: XmlNode, context: _TickContext) -> MethodStep:
        """Under an inverter each becomes the other: to repeat is to go on until a failure."""
        step = self._step(child, context._replace(repeated=True))
        retrying = (_kind(node) in _RETRIES) != context.inverted
        count = _rounds(node, context.receipt, retrying)
        if count == 0:
            return _constant(succeeds=not retrying)
        if count == 1:
            return step
        if retrying:
            if step.kind != "task" or step.tries > 1:
                step = sequence(_name(node) or f"Up to {count} attempts", [step])
            return replace(step, tries=count)
        if step.steps:
            step = self._split_off(step, context)
        return sequence(_name(node) or f"{count} times", [step] * count)


def _rounds(node: XmlNode, receipt: ReceiptWriter, retrying: bool) -> int:
    """Read the count of a Repeat or Retry, and record where it cannot be kept."""
    text = node.get("num_cycles" if _kind(node) == "Repeat" else "num_attempts", "").strip()
    count = read_count(text)
    if count is not None and count <= MOST_TRIES:
        return count
    if retrying and (count or text == "-1"):  # -1 means without end
        receipt.weaken(node, f"it gives up after {MOST_TRIES} attempts")
        return MOST_TRIES
    receipt.lose(node, f"its count is not a number from 0 to {MOST_TRIES}; one round is shown")
    return 1


def _kind(node: XmlNode) -> str:
    """Return the type of a node, which `<Action ID="Open"/>` and `<Open/>` both give."""
    if node.kind in ("Action", "Condition", "Control", "Decorator"):
        return node.get("ID", node.kind)
    return node.kind


def _name(node: XmlNode) -> str:
    return plain(node.get("name"))


def _children(node: XmlNode, receipt: ReceiptWriter, *counts: int) -> list[XmlNode]:
    """Return the children, whose number must be one of `counts`, or else at least one."""
    is_valid = len(node) in counts if counts else len(node) > 0
    if not is_valid:
        wanted = " or ".join(map(str, counts)) or "at least 1"
        cause = f"{_kind(node)} has {len(node)} children, and takes {wanted}"
        raise receipt.source.error(cause, line=node.line)
    return node.children


def _ports(node: XmlNode) -> str:
    """Describe a node's ports, which are the attributes that pass data to it."""
    ports = []
    for key, value in node.attrib.items():
        if key not in ("ID", "name", *_HOOKS):
            ports.append(f"{key} = {value}")
    return plain(f"Ports: {', '.join(ports)}") if ports else ""


def _method(title: str, step: MethodStep) -> Method:
    """Make a method of a step. Any leaf may fail, so nothing is guaranteed."""
    if step.title == _UNNAMED_SEQUENCE and not step.tries:
        body = replace(step, title=title)
    else:
        body = sequence(title, [step])
    return Method(replace(body, guarantee="may"))


def _task(title: str, action: str, notes: str = "") -> MethodStep:
    """Make a task with one attempt, since `work` would otherwise retry it by itself."""
    return replace(unbound(title, action, notes), tries=1)


def _constant(succeeds: bool) -> MethodStep:
    """Make a step with a fixed outcome. A success is closed automatically."""
    if succeeds:
        return MethodStep("Carry on", properties={AUTOMATIC: "t"})
    return _task("Fail", "fail")


def _all_of(name: str, steps: list[MethodStep]) -> MethodStep:
    if len(steps) == 1 and not name:
        return steps[0]
    return sequence(name or _UNNAMED_SEQUENCE, steps)


def _first_of(name: str, steps: list[MethodStep]) -> MethodStep:
    """Make a fallback: alternatives that are tried in order."""
    if len(steps) == 1:
        return steps[0]
    return MethodStep(name or "The first that works", "oneof", tuple(steps))
