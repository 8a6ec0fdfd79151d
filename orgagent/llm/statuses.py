"""Decide what a model server's HTTP error status means for the call and the rest of the run."""

from http import HTTPStatus

from orgagent.errors import ModelError, ModelInterrupted, ModelUnavailable, RequestRefused

# These come with status 429, but no pause cures them.
_OUT_OF_CREDIT = ("insufficient_quota", "enforced_spend_limit_reached")
_PASSING = (HTTPStatus.REQUEST_TIMEOUT, HTTPStatus.CONFLICT, HTTPStatus.TOO_MANY_REQUESTS)
# These are about one request, so another may fare better.
_BAD_REQUEST = (
    HTTPStatus.BAD_REQUEST,
    HTTPStatus.REQUEST_ENTITY_TOO_LARGE,
    HTTPStatus.UNPROCESSABLE_ENTITY,
)
_HINTS: dict[int, str] = {
    HTTPStatus.UNAUTHORIZED: "check the API key",
    HTTPStatus.FORBIDDEN: "check the API key",
    HTTPStatus.NOT_FOUND: "check the model's name and --base-url",
}


def is_passing(status: int, body: str) -> bool:
    """Whether the same request may succeed later."""
    if any(sign in body for sign in _OUT_OF_CREDIT):
        return False
    return status in _PASSING or status >= HTTPStatus.INTERNAL_SERVER_ERROR


def error_for_status(status: int, message: str, may_pass: bool) -> ModelError:
    """The error for a failed response, in the server's own words."""
    cause = f"the model's server answered {status}: {' '.join(message.split())}"
    if may_pass:
        return ModelInterrupted(cause)
    if status in _BAD_REQUEST:
        hint = "lower `context_tokens` in the config" if "context" in message else ""
        return RequestRefused(cause, hint)
    return ModelUnavailable(cause, _HINTS.get(status, ""))
