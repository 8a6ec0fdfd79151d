"""The former name of `resource_leveller`, until its last user has moved."""

from orgagent.forecast.resource_leveller import Leveller

__all__ = ["Leveller"]
