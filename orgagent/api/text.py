"""Helpers for a skill's messages and prompts, and for the dates and links in a task's text."""

from orgagent.org.inert import WIDTH, fill
from orgagent.org.prose import WEB_LINK, sentences
from orgagent.org.syntax import COOKIE, without_links
from orgagent.org.timestamps import STAMP, clocks, day_of, format_minutes
from orgagent.plan.outcomes import brief
from orgagent.text.digest import digest
from orgagent.text.similarity import (
    IDENTIFIER,
    WITH_SYMBOLS,
    normalised,
    prose_words,
    similarity,
    title_words,
    words_of,
)
from orgagent.text.tokens import clip, count_tokens
from orgagent.text.words import counted, listed, times

__all__ = [
    "COOKIE",
    "IDENTIFIER",
    "STAMP",
    "WEB_LINK",
    "WIDTH",
    "WITH_SYMBOLS",
    "brief",
    "clip",
    "clocks",
    "count_tokens",
    "counted",
    "day_of",
    "digest",
    "fill",
    "format_minutes",
    "listed",
    "normalised",
    "prose_words",
    "sentences",
    "similarity",
    "times",
    "title_words",
    "without_links",
    "words_of",
]
