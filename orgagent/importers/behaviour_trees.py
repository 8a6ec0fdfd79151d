"""BehaviorTree.CPP: each tree becomes a method. An inverter is pushed down to the leaves by De Morgan's laws."""

from graphlib import CycleError, TopologicalSorter
from typing import NamedTuple

from msgspec.structs import replace

from orgagent.htn.conditions import Not
from orgagent.htn.fields import MOST_TRIES
from orgagent.htn.model import Method, MethodStep, Problem
from orgagent.htn.records import AUTOMATIC
from orgagent.importers.flow import group, question
from orgagent.importers.receipt import Import, Names, Receipt, ReceiptWriter, plain, unbound
from orgagent.importers.source import MAX_BYTES, Source, XmlNode, read_source, read_xml

MOST_FILES = 200
_DEEPEST = 12  # what lies further down becomes a method of its own

_MEMORY = ("SequenceWithMemory", "SequenceStar")
_SEQUENCES = ("Sequence", "AsyncSequence", *_MEMORY)
_FALLBACKS = ("Fallback", "AsyncFallback")
_RETRIES = (
    "RetryUntilSuccessful",
    "RetryUntilSuccesful",
)  # the second is how early versions spell it
_DECORATORS = ("Inverter", "ForceSuccess", "ForceFailure", "Repeat", "Delay", *_RETRIES)
_SCRIPTS = ("Script", "ScriptCondition", "SetBlackboard", "UnsetBlackboard", "WasEntryUpdated")
_HOOKS = (
    "_skipIf",
    "_successIf",
    "_failureIf",
    "_while",
    "_onSuccess",
    "_onFailure",
    "_onHalted",
    "_post",
)
_LOST = {
    **dict.fromkeys(
        (
            "ReactiveSequence",
            "ReactiveFallback",
            "WhileDoElse",
            "PipelineSequence",
            "KeepRunningUntilFailure",
        ),
        "reactive re-ticking: a finished task is not run again, and a running one is not interrupted",
    ),
    "Parallel": "its children need not overlap, and are not interrupted when the outcome is settled",
    "Timeout": "a running task is not interrupted",
}


class _Context(NamedTuple):
    ledger: ReceiptWriter
    tree: str
    inverted: bool = False
    repeated: bool = False  # the same node may be ticked again after it has failed
    depth: int = 0


def import_trees(source: Source, root: XmlNode) -> Import:
    return _TreeImporter(source, root).result


def _kind(node: XmlNode) -> str:
    return (
        node.get("ID", node.kind)
        if node.kind in ("Action", "Condition", "Control", "Decorator")
        else node.kind
    )


class _TreeImporter:
    def __init__(self, source: Source, root: XmlNode) -> None:
        self.result = Import(plain(source.path.stem), Receipt("BehaviorTree.CPP"))
        self.trees: dict[str, tuple[XmlNode, ReceiptWriter]] = {}
        self.goals, self.facts = Names(), Names()
        files = self._load(source, root)
        calls = {
            name: set(filter(None, map(self._callee, tree.subtree)))
            for name, (tree, _) in self.trees.items()
        }
        try:
            TopologicalSorter(calls).prepare()
        except CycleError as error:
            tree, ledger = self.trees[error.args[1][0]]
            raise ledger.source.error(
                "this tree contains itself", "remove the recursion", tree.line
            ) from None
        called = set().union(*calls.values())
        main = root.get("main_tree_to_execute")
        if not self.trees or (main and main not in self.trees):
            raise source.error(
                f"there is no tree{f' named {main!r}' * bool(main)}", "define it", root.line
            )
        self.titles: dict[tuple[str, bool, bool], str] = {}
        self.pending: list[tuple[str, bool, bool]] = []
        for name in self.trees:
            if name == main or name not in called:
                title = self._title(name, False, False)
                self.result.problems += [Problem(title)] * (not main or name == main)
        for name, inverted, repeated in self.pending:
            tree, ledger = self.trees[name]
            position = len(self.result.methods)
            step = self._step(
                self._children(tree, ledger, 1)[0],
                _Context(ledger, plain(name), inverted, repeated),
            )
            self._add(self.titles[name, inverted, repeated], step, position)
        for each, ledger in files:
            for node in ledger.unaccounted(each):
                if node.kind == "TreeNodesModel":
                    ledger.skip(node, "it describes nodes for an editor", whole=True)
                else:
                    ledger.lose(node, "this element is not known", whole=True)

    def _load(self, source: Source, root: XmlNode) -> list[tuple[XmlNode, ReceiptWriter]]:
        files, seen, size = (
            [(root, ReceiptWriter(self.result.receipt, source))],
            {source.path.resolve()},
            len(source.text),
        )
        for each, ledger in files:
            ledger.keep(each)
            for node in each.children:
                if node.kind == "BehaviorTree":
                    ledger.keep(node)
                    if (name := node.get("ID") or ledger.source.path.stem) in self.trees:
                        raise ledger.source.error(
                            f"the tree {name!r} is defined twice", "rename one", node.line
                        )
                    self.trees[name] = node, ledger
                elif node.kind == "include" and node.get("ros_pkg"):
                    ledger.lose(node, "ROS packages are not searched")
                elif node.kind == "include":
                    ledger.keep(node)
                    if not (path := ledger.source.path.parent / node.get("path", "")).is_file():
                        raise ledger.source.error(
                            f"the included file {path} is not there", "", node.line
                        )
                    if path.resolve() not in seen:
                        seen.add(path.resolve())
                        other = read_source(path.resolve())
                        size += len(other.text)
                        if len(seen) > MOST_FILES or size > MAX_BYTES:
                            raise source.error(
                                f"its includes pass the limit of {MOST_FILES} files or {MAX_BYTES >> 20} MB"
                            )
                        if (included := read_xml(other)).kind != "root":
                            raise other.error("this included file holds no behaviour trees")
                        files.append((included, ReceiptWriter(self.result.receipt, other)))
        return files

    def _callee(self, node: XmlNode) -> str | None:
        name = node.get("ID") if node.kind in ("SubTree", "SubTreePlus") else node.kind
        return (
            name
            if name in self.trees
            and node.kind not in ("BehaviorTree", *_SEQUENCES)
            and not len(node)
            else None
        )

    def _title(self, name: str, inverted: bool, repeated: bool) -> str:
        if (key := (name, inverted, repeated)) not in self.titles:
            self.titles[key] = self.goals.fresh("Not " * inverted + plain(name))
            self.pending.append(key)
        return self.titles[key]

    def _add(self, title: str, step: MethodStep, position: int | None = None) -> MethodStep:
        """Make a method of the step, and return a call of it. Any leaf may fail, so nothing is promised."""
        body = (
            replace(step, title=title)
            if step.title == "In order" and not step.tries
            else group(title, [step])
        )
        self.result.methods.insert(
            len(self.result.methods) if position is None else position,
            Method(replace(body, guarantee="may")),
        )
        return MethodStep(title, "goal")

    def _children(self, node: XmlNode, ledger: ReceiptWriter, *counts: int) -> list[XmlNode]:
        if len(node) not in counts if counts else not len(node):
            wanted = " or ".join(map(str, counts)) or "at least 1"
            raise ledger.source.error(
                f"{_kind(node)} has {len(node)} children, and takes {wanted}", "", node.line
            )
        return node.children

    def _step(self, node: XmlNode, context: _Context) -> MethodStep:
        ledger = context.ledger
        ledger.keep(node)
        hooks = [f"{key} = {plain(node.get(key))}" for key in _HOOKS if key in node.attrib]
        if hooks:
            ledger.lose(node, "scripts are not evaluated", construct="pre- or post-condition")
        if context.depth > _DEEPEST and len(node):
            inner = self._step(node, context._replace(depth=0))
            return self._add(self.goals.fresh(f"{context.tree}, {inner.title}"), inner)
        step = self._mapped(node, context._replace(depth=context.depth + 1))
        return (
            replace(step, notes="\n\n".join(filter(None, [step.notes, *hooks]))) if hooks else step
        )

    def _mapped(self, node: XmlNode, context: _Context) -> MethodStep:
        kind, ledger, name = _kind(node), context.ledger, plain(node.get("name"))
        if kind in _DECORATORS:
            return self._decorator(node, self._children(node, ledger, 1)[0], context)
        if kind in (*_SEQUENCES, *_FALLBACKS):
            if kind in _MEMORY and context.repeated and len(node) > 1:
                ledger.lose(
                    node,
                    "a new attempt starts from its first child, and not from the one that failed",
                )
            steps = [self._step(child, context) for child in self._children(node, ledger)]
            return (
                _all(name, steps) if (kind in _SEQUENCES) != context.inverted else _any(name, steps)
            )
        if kind == "IfThenElse":
            test, *branches = self._children(node, ledger, 2, 3)
            if (
                not len(test)
                and "IMPORTED_ACTION"
                in (leaf := self._step(test, context._replace(inverted=False))).properties
            ):
                ledger.weaken(node, "a task finds out whether its condition succeeds")
                asking, fact = question(leaf.properties["IMPORTED_ACTION"], self.facts, leaf.notes)
                then, otherwise = [
                    *(self._step(child, context) for child in branches),
                    _constant(context.inverted),
                ][:2]
                ways = [replace(then, when=fact), replace(otherwise, when=Not(fact))]
                return group(name or "If, then, else", [asking, *ways])
        if not len(node):
            return self._leaf(node, context)
        steps = [self._step(child, context._replace(repeated=True)) for child in node.children]
        shown = MethodStep(name or plain(kind), steps=tuple(steps), notes=_ports(node))
        if kind == "ParallelAll" and node.get("max_failures", "1") == "1" and not context.inverted:
            ledger.weaken(node, "its children may be done in any order, and need not overlap")
            return shown
        ledger.lose(
            node,
            _LOST.get(
                kind, "its rule for ticking its children is not followed; they are only listed"
            ),
        )
        return (
            replace(shown, kind="oneof")
            if "Fallback" in kind
            else replace(shown, ordered="Parallel" not in kind)
        )

    def _leaf(self, node: XmlNode, context: _Context) -> MethodStep:
        kind, ledger = _kind(node), context.ledger
        if kind in ("AlwaysSuccess", "AlwaysFailure"):
            return _constant((kind == "AlwaysSuccess") != context.inverted)
        if ports := _ports(node):
            ledger.weaken(
                node, "they are shown in the task; there is no blackboard", construct="ports"
            )
        if callee := self._callee(node):
            return MethodStep(
                self._title(callee, context.inverted, context.repeated), "goal", notes=ports
            )
        if node.kind in ("SubTree", "SubTreePlus"):
            ledger.lose(node, "no imported file defines this tree")
            kind = node.get("ID", kind)
        elif kind in _SCRIPTS:
            ledger.lose(node, "scripts are not evaluated, and there is no blackboard")
        title, action = plain(node.get("name")) or plain(kind), plain(kind)
        if context.inverted:
            return _once(
                f"Not {title}", f"not {action}", f"This is done if {action} fails.\n\n{ports}"
            )
        return _once(title, action, ports)

    def _decorator(self, node: XmlNode, child: XmlNode, context: _Context) -> MethodStep:
        kind, ledger, name = _kind(node), context.ledger, plain(node.get("name"))
        if kind == "Inverter":
            ledger.weaken(
                node, "each leaf under it is a task that is done when the leaf's action fails"
            )
            return self._step(child, context._replace(inverted=not context.inverted))
        if kind == "Delay":
            return _all(name, [_once("Sleep", "Sleep", _ports(node)), self._step(child, context)])
        if kind in ("ForceSuccess", "ForceFailure"):
            tried = _any(
                name or "Try",
                [self._step(child, context._replace(inverted=False)), _constant(True)],
            )
            return (
                tried
                if (kind == "ForceSuccess") != context.inverted
                else _all("", [tried, _constant(False)])
            )
        step = self._step(child, context._replace(repeated=True))
        retrying = (kind in _RETRIES) != context.inverted
        text = node.get("num_cycles" if kind == "Repeat" else "num_attempts", "").strip()
        count = int(text) if text.isdecimal() and len(text) < 9 else -1
        if retrying and (count > MOST_TRIES or text == "-1"):
            ledger.weaken(node, f"it gives up after {MOST_TRIES} attempts")
            count = MOST_TRIES
        elif not 0 <= count <= MOST_TRIES:
            ledger.lose(
                node, f"its count is not a number from 0 to {MOST_TRIES}; one round is shown"
            )
            count = 1
        if count < 2:
            return step if count else _constant(not retrying)
        if retrying:
            plain_task = step.kind == "task" and step.tries < 2
            return replace(
                step if plain_task else group(name or f"Up to {count} attempts", [step]),
                tries=count,
            )
        if step.steps:
            step = self._add(self.goals.fresh(f"{context.tree}, {step.title}"), step)
        return group(name or f"{count} times", [step] * count)


def _ports(node: XmlNode) -> str:
    ports = [
        f"{key} = {value}"
        for key, value in node.attrib.items()
        if key not in ("ID", "name", *_HOOKS)
    ]
    return plain(f"Ports: {', '.join(ports)}") if ports else ""


def _once(title: str, action: str, notes: str = "") -> MethodStep:
    """`work` would otherwise try a failed task again by itself."""
    return replace(unbound(title, action, notes), tries=1)


def _constant(succeeds: bool) -> MethodStep:
    return (
        MethodStep("Carry on", properties={AUTOMATIC: "t"}) if succeeds else _once("Fail", "fail")
    )


def _all(name: str, steps: list[MethodStep]) -> MethodStep:
    return steps[0] if len(steps) == 1 and not name else group(name or "In order", steps)


def _any(name: str, steps: list[MethodStep]) -> MethodStep:
    return (
        steps[0]
        if len(steps) == 1
        else MethodStep(name or "The first that works", "oneof", tuple(steps))
    )
