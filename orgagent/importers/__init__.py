"""Turning BPMN, behaviour trees, HDDL, PDDL and Golog into methods."""
