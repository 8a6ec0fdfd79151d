"""The options of the `decompose` skill, which come from the command's flags."""

from datetime import date

from orgagent.api import RunOptions


class DecomposeOptions(RunOptions, frozen=True, kw_only=True):
    """The flags of `orgagent decompose`, and the feedback from `review`."""

    goal: str = ""  # a new goal, to be added under the task
    document: str = ""  # the text to take the steps from
    deadline: date | None = None
    using: str = ""  # "method", "case", "search" or "model"; empty for each in turn
    method: tuple[str, ...] = ()
    case: str = ""
    given: dict[str, str] = {}  # properties for the goal
    feedback: tuple[str, ...] = ()  # on earlier proposals, oldest first

    @property
    def is_steered(self) -> bool:
        """Whether the user has said where the steps are to come from."""
        return bool(self.method or self.given or self.case or self.using)

    @property
    def allows_model(self) -> bool:
        """Whether steps may come from a model, or from the text itself."""
        return self.using in ("", "model")
