"""Carry a plan out: hand its tasks to workers or outside agents, and check what they did.

`loop` drives the `work` command, and `agents` serves an agent that drives itself. Both claim tasks
through `dispatcher`, run commands through `jobs`, and judge the outcome in `results`. Whatever
happens is recorded in `ledger`, so that a run that was killed can be resumed or replayed.
"""
