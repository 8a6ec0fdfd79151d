"""Methods: a hierarchical task network (HTN) language, its planner, and past cases."""
