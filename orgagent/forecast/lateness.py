"""The score of a schedule: lower is better."""

import numpy as np

from orgagent.forecast.outlook import Outlook, deadline_of
from orgagent.forecast.workdays import Floats

_NEAR_HALF_LIFE, _FAR_HALF_LIFE = 7, 365  # days until the deadline
_MOST_GRADES = 4
_FINISH_WEIGHT = 0.05  # with every deadline met, the sooner finish wins


class Lateness:
    """Working days late, doubled for each grade of priority and discounted by how far off the deadline is.

    Deadlines in the short horizon make one term and later ones another. Each is a mean with a discount of its own,
    so no number of urgent chores outweighs a long goal.
    """

    def __init__(self, outlook: Outlook) -> None:
        project, days = outlook.project, outlook.forecaster.days
        near_days = outlook.team.calendar.horizons[0][1].days
        dated = [(index, day) for task, index in project.ends.items() if (day := deadline_of(task))]
        ahead = np.array([max((day - outlook.today).days, 0) for _, day in dated])
        grades = np.clip(
            [project.steps[index].priority for index, _ in dated], -_MOST_GRADES, _MOST_GRADES
        )
        near = ahead <= near_days
        discount = 0.5 ** (ahead / np.where(near, _NEAR_HALF_LIFE, _FAR_HALF_LIFE))
        self.far = [index for (index, _), is_near in zip(dated, near, strict=True) if not is_near]
        self.steps = [*(index for index, _ in dated), *outlook.targets]
        self._weights = 2.0**grades * discount / np.where(near, near.sum(), (~near).sum())
        self._due = np.array([days.end_of(day) for _, day in dated])

    def of(self, ends: Floats) -> float:
        """`ends` has a row for each of `steps`, and a column for each future."""
        late = np.maximum(ends[: len(self._due)] - self._due[:, None], 0).mean(axis=1)
        return float(
            self._weights @ late + _FINISH_WEIGHT * ends[len(self._due) :].max(axis=0).mean()
        )
