"""The `replan` skill: revise the open steps of a subtree after a failure or a change."""
