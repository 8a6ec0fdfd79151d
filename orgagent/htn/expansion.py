"""Depth-first search through methods, in the order in which the work would be done.

A goal is planned to its end before the next is begun, so the steps of two goals never interleave.
"""

from collections.abc import Iterator, Sequence

from msgspec.structs import replace

from orgagent.htn.conditions import (
    ALWAYS,
    Atom,
    Binding,
    Condition,
    all_of,
    filled,
    ground,
    variables,
    walk,
)
from orgagent.htn.effect_analysis import independent, possible_effects
from orgagent.htn.evaluate import after, evaluate, fact_of, truth
from orgagent.htn.frames import Frame, Shape, assuming, is_early, settled, shape_of
from orgagent.htn.method_selection import ApplicableMethod, Chooser, missing
from orgagent.htn.model import Method, MethodStep
from orgagent.htn.notation import write_condition
from orgagent.htn.result import Bounds, PlanNode, PlanResult, Stop
from orgagent.htn.unification import Missing, bindings
from orgagent.htn.world import LATER, State, number

Position = tuple[Frame, State]
_DEEPEST_BRANCH = 40


class Expansion:
    def __init__(self, chooser: Chooser, bounds: Bounds, exhaustive: bool = False) -> None:
        self.chooser, self.bounds = chooser, bounds
        self.exhaustive = exhaustive  # two ways to the same point both go on
        self.allowance = (
            bounds.recursion
        )  # for interchangeable methods, which may recurse in search of a plan
        self.cut = ""  # the bound at which something was left untried
        self.starved = False  # something was left untried for want of allowance
        self.work = self._branches = 0
        self._shapes: dict[int, tuple[MethodStep, Shape]] = {}
        self._rests: dict[object, int] = {}
        self._apart: dict[object, set[int]] = {}

    def tick(self) -> None:
        self.work += 1
        if self.work > self.bounds.work:
            raise Stop(
                PlanResult(
                    status="bound", message=f"stopped at the bound of {self.bounds.work:,} tries"
                )
            )

    def trees(self, step: MethodStep, state: State) -> Iterator[tuple[PlanNode, State]]:
        frame = Frame(
            PlanNode(step, {}, step.title, 0),
            self._shape(step),
            None,
            None,
            state.signature,
            last=True,
        )
        return ((end.node, result) for end, result in self._explore(iter([(frame, state)])))

    def _explore(self, starts: Iterator[Position]) -> Iterator[Position]:
        stack, seen = [starts], dict[object, int]()
        while stack:
            if (position := next(stack[-1], None)) is None:
                stack.pop()
                continue
            self.tick()
            frame, state = position
            if frame.done == frame.shape.everything:
                for end, result in self._end(frame, state):
                    if frame.last:
                        yield end, result
                    else:
                        stack.append(iter([(_returned(end), result)]))
                continue
            key = self._rest(frame), state.signature
            if self.exhaustive or seen.get(key, frame.depth + 1) > frame.depth:
                seen[key] = frame.depth
                move = {"goal": self._serve, "oneof": self._alternatives}.get(
                    frame.node.step.kind, self._next_step
                )
                stack.append(move(frame, state))

    def _shape(self, step: MethodStep) -> Shape:
        if id(step) not in self._shapes:
            self._shapes[id(step)] = step, shape_of(step)
        return self._shapes[id(step)][1]

    def _rest(self, frame: Frame) -> int:
        """Finished frames do not count, so that a loop by way of recursion is seen to be one."""
        if frame.done == frame.shape.everything and frame.shape.quiet_end:
            return frame.rest
        key = frame.rest, id(frame.node.step), frame.done, frozenset(frame.node.binding.items())
        return self._rests.setdefault(key, len(self._rests) + 1)

    def _next_step(self, frame: Frame, state: State) -> Iterator[Position]:
        steps, binding = frame.node.step.steps, frame.node.binding
        early = []
        for index in frame.ready():
            # Where its place in the order cannot matter, no other need be tried.
            if frame.node.step.ordered or (
                not self.exhaustive and index in self._independent(frame)
            ):
                yield from self._begin(frame, index, state)
                return
            # What another step may yet bring about is better not asked after.
            if is_early(self._shape(steps[index]).entry, state, binding):
                early.append(index)
            else:
                yield from self._begin(frame, index, state)
        for index in early:
            yield from self._begin(frame, index, state)

    def _independent(self, frame: Frame) -> set[int]:
        group, binding = frame.node.step, frame.node.binding
        if (key := (id(group), frozenset(binding.items()))) not in self._apart:
            self._apart[key] = independent(self.chooser, group, binding, frame.method)
        return self._apart[key]

    def _begin(
        self, frame: Frame, index: int, state: State, last: bool = False
    ) -> Iterator[Position]:
        step, binding = frame.node.step.steps[index], frame.node.binding
        verdicts = (
            [(binding, "satisfied")]
            if step.when == ALWAYS
            else [
                (b, truth(step.when, state, b))
                for b in self._bindings(frame, step.when, variables(step.when), state)
            ]
        )
        if not last and (not verdicts or self._is_finished(step, binding, state)):
            yield frame.having((), 1 << index), state
            return
        for values, verdict in verdicts:
            if verdict == "satisfied" or last:
                yield from self._enter(frame, step, index, values, state, last=last)
            else:
                yield self._branch(frame, index, values, state)

    def _is_finished(self, step: MethodStep, binding: Binding, state: State) -> bool:
        """It was done under an earlier method, and what it brought about still holds."""
        if (
            not self.chooser.finished
            or filled(step.title, binding).casefold() not in self.chooser.finished
        ):
            return False
        unchanged = after(step.effects, state, binding).signature == state.signature
        return unchanged and not (state.world.closed and step.kind == "goal")

    def _bindings(
        self,
        frame: Frame,
        condition: Condition,
        wanted: Sequence[str],
        state: State,
        binding: Binding | None = None,
    ) -> Iterator[Binding]:
        try:
            known = frame.node.binding if binding is None else binding
            yield from bindings(condition, wanted, frame.types, state, known, self.tick)
        except Missing as error:
            raise missing(frame.method or Method(frame.node.step), error.args[0]) from None

    def _enter(
        self,
        parent: Frame,
        step: MethodStep,
        index: int,
        binding: Binding,
        state: State,
        method: Method | None = None,
        rivals: tuple[Method, ...] = (),
        last: bool = False,
    ) -> Iterator[Position]:
        if parent.depth >= self.bounds.depth or parent.size >= self.bounds.size:
            deep = parent.depth >= self.bounds.depth
            self.cut = f"{self.bounds.depth} levels" if deep else f"{self.bounds.size:,} steps"
            return
        shape, found = self._shape(step), False
        owner = replace(parent, method=method) if method else parent
        for values in self._bindings(owner, step.needs, shape.variables, state, binding):
            questions, known, sure = _asked(step.needs, state, values)
            minutes = evaluate(step.duration, known, values) if step.duration is not None else ""
            known = after(step.start_effects, known, values)
            # Outside a closed world, what must hold meanwhile may come about by itself; the step then waits for it.
            if known.world.closed and (
                truth(step.holds, known, values) == "refuted" or _is_no_time(minutes)
            ):
                continue
            more, known, sure_too = _asked(step.holds, known, values)
            found = True
            outer = parent.having(
                questions + more, 1 << max(index, 0), **({} if method else {"binding": values})
            )
            node = PlanNode(step, values, filled(step.title, values), index, (), method, rivals)
            node = replace(
                node, doubtful=not (sure and sure_too), minutes=minutes if number(minutes) else ""
            )
            rest, size = self._rest(outer), parent.size + (not method)
            yield (
                Frame(
                    node,
                    shape,
                    outer,
                    owner.method,
                    state.signature,
                    0,
                    rest,
                    parent.depth + 1,
                    size,
                    last,
                ),
                known,
            )
        if not found:
            wanted = all_of(step.needs, step.holds)
            self.chooser.explain(
                lambda: (
                    f'"{filled(step.title, binding)}" needs {write_condition(ground(wanted, binding))}'
                )
            )

    def _end(self, frame: Frame, state: State) -> Iterator[Position]:
        step, binding = frame.node.step, frame.node.binding
        if not frame.shape.quiet_end:
            if truth(step.needs_at_end, state, binding) == "refuted":
                self.chooser.explain(
                    lambda: f"it would not end with {write_condition(step.needs_at_end)}"
                )
                return
            state = after(step.effects, state, binding)
            if step.observe:
                state = state.changed([(fact_of(step.observe, binding), LATER)])
        yield frame, state

    def _serve(self, frame: Frame, state: State) -> Iterator[Position]:
        goal = frame.node.title
        above = [
            each for each in frame.lineage() if each is not frame and each.node.step.kind == "goal"
        ]
        same = [each for each in above if each.node.title == goal]
        frame = frame.having((), choices=len(self.chooser.serving(goal, state, frame.method)))
        if not state.world.closed and not frame.node.choices:
            yield frame.having((), 1), state  # work for a person
            return
        if same and self._branches:
            yield self._postponed(frame, state, (), "again")
            return
        for tier in self.chooser.tiers(goal, state, frame.method, self.tick):
            sure = [option for option in tier if option.truth == "satisfied"]
            taken = {id(option.method) for option in sure}
            unsure = [
                option
                for option in tier
                if option.truth != "satisfied" and id(option.method) not in taken
            ]
            if unsure and not (sure and all(option.method.interchangeable for option in tier)):
                yield self._postponed(frame, state, unsure, "waiting")
                return
            for position, (method, binding, _) in enumerate(sure):
                if self._may_recur(
                    frame, method, any(each.entered == frame.entered for each in same)
                ):
                    others = {
                        id(other.method): other.method
                        for other in sure[position:]
                        if other.method is not method
                    }
                    rivals = tuple(
                        m
                        for m in others.values()
                        if not (m.interchangeable and method.interchangeable)
                    )
                    yield from self._enter(frame, method.body, -1, binding, state, method, rivals)

    def _may_recur(self, frame: Frame, method: Method, no_progress: bool) -> bool:
        repeats = sum(each.node.method is method for each in frame.lineage())
        if repeats >= self.bounds.recursion or (
            repeats and no_progress and not method.interchangeable
        ):
            self.cut = f'recursion, in "{method.name}"' + (
                "" if no_progress else f" ({repeats} deep)"
            )
            return False
        starved = method.interchangeable and repeats >= self.allowance
        self.starved |= starved
        return not starved

    def _postponed(
        self, frame: Frame, state: State, options: Sequence[ApplicableMethod], why: str
    ) -> Position:
        """Leave a goal whole until its guards can be judged. What its methods might change is open until then."""
        questions: list[PlanNode] = []
        for method, binding, _ in options:
            more, state = settled(method.guard, state, binding)
            questions += more
        effects = possible_effects(
            self.chooser,
            replace(frame.node.step, title=frame.node.title),
            frame.node.binding,
            frame.method,
        )
        state = state.changed(
            (fact_of(effect.atom, {}), LATER) for effect in effects if not variables(effect.atom)
        )
        atoms = [
            part
            for o in options
            for part in walk(ground(o.method.guard, o.binding))
            if isinstance(part, Atom)
        ]
        return frame.having(
            questions, 1, undecided=why, unsettled=(*atoms, *(e.atom for e in effects))
        ), state

    def _alone(self, starts: Iterator[Position]) -> Position | None:
        """The first way through a branch or an alternative."""
        if self._branches >= _DEEPEST_BRANCH:
            self.cut = f"{_DEEPEST_BRANCH} branches inside each other"
            return None
        self._branches += 1
        try:
            return next(self._explore(starts), None)
        finally:
            self._branches -= 1

    def _branch(self, frame: Frame, index: int, binding: Binding, state: State) -> Position:
        step = frame.node.step.steps[index]
        questions, state = settled(step.when, state, binding)
        frame = frame.having(questions)
        inside = assuming(step.when, state, binding)
        if way := self._alone(self._enter(frame, step, index, binding, inside, last=True)):
            return _returned(replace(way[0], node=replace(way[0].node, branch=True))), state.merged(
                way[1]
            )
        stuck = PlanNode(
            step, binding, filled(step.title, binding), index, branch=True, undecided="stuck"
        )
        return frame.having([stuck], 1 << index), state

    def _alternatives(self, frame: Frame, state: State) -> Iterator[Position]:
        result = None
        for index, step in enumerate(frame.node.step.steps):
            if way := self._alone(self._begin(frame, index, state, last=True)):
                unsure = truth(step.when, state, way[0].node.binding) != "satisfied"
                frame = _returned(replace(way[0], node=replace(way[0].node, branch=unsure)))
                result = result.merged(way[1]) if result else way[1]
        if result:
            yield frame.having((), frame.shape.everything), result


def _returned(frame: Frame) -> Frame:
    assert frame.parent
    binding = frame.parent.node.binding if frame.node.method else frame.node.binding
    return replace(frame.parent.having([frame.node], binding=binding), size=frame.size)


def _asked(
    condition: Condition, state: State, binding: Binding
) -> tuple[list[PlanNode], State, bool]:
    """The tasks that find out about a condition, the state after them, and whether it is sure to hold."""
    if condition == ALWAYS or truth(condition, state, binding) == "satisfied":
        return [], state, True
    return *settled(condition, state, binding), False


def _is_no_time(minutes: str) -> bool:
    return bool(minutes) and ((value := number(minutes)) is None or value < 0)
