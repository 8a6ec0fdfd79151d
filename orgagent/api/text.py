"""Helpers for a skill's messages and prompts, and for the dates and links in a task's text."""

from orgagent.org.prose import WEB_LINK
from orgagent.org.timestamps import STAMP, day_of, format_minutes
from orgagent.plan.outcomes import brief
from orgagent.text.digest import digest
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted, listed, times

__all__ = ['WEB_LINK', 'STAMP', 'day_of', 'format_minutes', 'brief', 'digest', 'clip', 'count_tokens', 'counted', 'listed', 'times']
