"""Work out facts about parsed Org plans, such as each task's status, dependencies and urgency.

Nothing here does I/O or reads the clock.
"""
