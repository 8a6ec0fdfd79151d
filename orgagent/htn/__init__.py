"""Methods: a hierarchical task network (HTN) language, its planner, and past cases.

A method says how a goal (a compound task, in HTN terms) breaks down into steps. Planning replaces
goals by the steps of applicable methods until only primitive steps are left:

    Org text ─▶ Method ─▶ Library ─▶ engine ─▶ tree of PlanNodes ─▶ tasks to add
                           tasks ─▶ State ─┘

The language
    model             Method, MethodStep and Problem
    conditions        the syntax tree of preconditions and effects
    notation          that tree as text; notation_parser reads it back
    fields            which Org property holds which attribute
    method_reader     methods from Org headlines, with step_notes for their text
    method_writer     the reverse, and a method's version
    rules             skill files that hold a condition and steps

The state
    world             facts, objects and types
    evaluate          the truth of a condition, and the state after effects
    unification       the values of variables that satisfy a condition
    facts             the state at a task, which takes in finished_steps
    task_conditions   the truth of `done "Title"`

The planner, which is entered through `engine`
    library           finds the methods that match a goal, by way of goal_patterns
    method_selection  judges their guards and binds their parameters
    expansion         depth-first decomposition, over the stack in frames
    goal_expansion    its choice among methods, and its bounds
    questions         the steps that find out unknown facts
    effect_analysis   what a step may touch, to prune orders and to postpone goals
    forward_search    classical planning, where no method serves
    guarantees        what a plan can promise
    result            what all of these return

From a plan to tasks, and back
    partial_order     keeps only the orderings that the plan needs
    to_tasks          turns the tree into tasks
    records           the properties in which tasks record their method
    readiness         whether a task's preconditions let it start
    track_record      methods that keep failing

Past cases
    cases             finds finished plans like a goal, and adapts one
    titles            how two titles differ, and parameters for the difference
    from_tasks        turns tasks back into steps
    case_report       tells the user how the case went
    learn             generalises several cases into a method
"""
