"""Turning BPMN, behaviour trees, HDDL, PDDL and Golog into methods, and trackers into plans.

`files` is the entry point. It reads each file with `source`, tells its notation, and calls:

- `bpmn` for BPMN 2.0. `bpmn_steps` translates tasks and events, `bpmn_graph` joins them into a
  `flow_graph`, and `flow` nests that graph as steps. `bpmn_extras` reads roles and notes.
- `behaviour_trees` for BehaviorTree.CPP. `tree_files` loads the trees, and `tree_nodes` translates
  their nodes.
- `pddl`, `hddl` and `golog` for s-expressions. Their readers extend a chain of classes:
  `forms` (syntax), `formulas` (conditions and effects), and `domains` (declarations and actions).
- `beads` and `task_master` for issue trackers. `tracker` writes their issues as tasks.

The others build steps with `steps`, and enter in a `receipt` whether each construct was kept,
weakened or lost. `result` writes the methods and the receipt as Org, after `bound_names` has
applied the user's bindings. If a loss changes the meaning, the result is marked as not runnable.
"""
