"""The objective that resource levelling minimises: weighted tardiness against the deadlines."""

import numpy as np

from orgagent.forecast.outlook import Outlook
from orgagent.forecast.workdays import Floats

# Days until a deadline by which its weight halves.
_NEAR_HALF_LIFE = 7
_FAR_HALF_LIFE = 365
_MOST_GRADES = 4  # of priority, above or below the default
_FINISH_WEIGHT = 0.05  # with every deadline met, the sooner finish wins


class Lateness:
    """Working days late, doubled for each grade of priority and discounted for distant deadlines.

    Deadlines in the short horizon make one term and later ones another. Each is a mean with a
    discount of its own, so no number of urgent chores outweighs a long goal.
    """

    def __init__(self, outlook: Outlook) -> None:
        project = outlook.project
        _, short_horizon = outlook.team.calendar.horizons[0]
        deadlines = {project.ends[task]: day for task, day in project.deadlines.items()}
        days_ahead = np.array([max((day - outlook.today).days, 0) for day in deadlines.values()])
        priorities = [project.steps[index].priority for index in deadlines]
        grades = np.clip(priorities, -_MOST_GRADES, _MOST_GRADES)
        near = days_ahead <= short_horizon.days
        discount = 0.5 ** (days_ahead / np.where(near, _NEAR_HALF_LIFE, _FAR_HALF_LIFE))
        term_size = np.where(near, near.sum(), (~near).sum())
        self._weights = 2.0**grades * discount / term_size
        self._due = np.array(list(map(outlook.forecaster.days.end_of, deadlines.values())))
        # The steps whose ends count: those with a deadline, and then those that end the scope.
        self.steps = [*deadlines, *outlook.targets]
        self.long_term: list[int] = np.array(list(deadlines), int)[~near].tolist()

    def of(self, ends: Floats) -> float:
        """Score a schedule. `ends` has a row for each of `steps`, and a column for each sample."""
        dated = len(self._due)
        tardiness = np.maximum(ends[:dated] - self._due[:, None], 0).mean(axis=1)
        finish = ends[dated:].max(axis=0).mean()
        return float(self._weights @ tardiness + _FINISH_WEIGHT * finish)
