"""Adapt requests to what a model server accepts, going by the errors that it returns.

Servers that copy one API differ in its details, and none says so beforehand. When an error names a
field, the next request uses a simpler form of that field, so the retries always come to an end.
"""

from typing import Literal, NamedTuple

from orgagent.llm.settings import PLAIN_TOKENS

ReplyFormat = Literal["json_schema", "json_object", "text"]
_PLAINER_FORMAT: dict[ReplyFormat, ReplyFormat] = {
    "json_schema": "json_object",
    "json_object": "text",
}


class Dialect(NamedTuple):
    """The parts of a request on which servers differ."""

    reply_tokens: int
    limit_field: Literal["max_tokens", "max_completion_tokens"] = "max_tokens"
    reply_format: ReplyFormat = "json_schema"
    has_temperature: bool = True

    def after_refusal(self, message: str) -> "Dialect | None":
        """The form to try next, or None if no other would help."""
        message = message.lower()
        if self.has_temperature and "temperature" in message:
            return self._replace(has_temperature=False)
        if self.limit_field == "max_tokens" and "max_completion_tokens" in message:
            return self._replace(limit_field="max_completion_tokens")
        names_format = "response_format" in message or "json_schema" in message
        if names_format and self.reply_format in _PLAINER_FORMAT:
            return self._replace(reply_format=_PLAINER_FORMAT[self.reply_format])
        if self.reply_tokens > PLAIN_TOKENS and "tokens" in message:
            return self._replace(reply_tokens=PLAIN_TOKENS)
        # Some servers do not say what they object to, and a temperature is what most refuse.
        if self.has_temperature and "context" not in message:
            return self._replace(has_temperature=False)
        return None
