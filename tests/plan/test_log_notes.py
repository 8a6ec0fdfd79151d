"""The openings of our log notes are a stored format."""

import pytest

from orgagent.plan.log_notes import NoteKind, reason_in, signed


@pytest.mark.parametrize(
    ("kind", "stored"),
    [
        (NoteKind.DONE, "orgagent: Done: why"),
        (NoteKind.CANCELLED, "orgagent: Cancelled: why"),
        (NoteKind.CANCELLED_WITH, "orgagent: Cancelled with why"),
        (NoteKind.BLOCKED, "orgagent: Blocked: why"),
        (NoteKind.BLOCKED_BY_WORK, "orgagent: Blocked: work cannot go on: why"),
        (NoteKind.FAILED, "orgagent: Failed: why"),
        (NoteKind.RETRY, "orgagent: Retry: why"),
        (NoteKind.RETRY_AFTER_FAILURE, "orgagent: Retry after a failure: why"),
    ],
)
def test_a_note_is_read_as_it_was_written(kind, stored):
    assert signed(kind.note("why")) == stored
    assert kind.opens(stored)
    assert kind.occurs_in(f"* Task\n  {stored}\n", "why")
    assert not kind.opens(kind.note("a person wrote this"))


def test_a_special_case_counts_as_its_general_kind_only():
    assert NoteKind.RETRY.opens("orgagent: Retry after a failure: why")
    assert not NoteKind.BLOCKED_BY_WORK.opens("orgagent: Blocked: why")


def test_the_reason_follows_the_outcome():
    assert reason_in("orgagent: Failed: Done: no") == "Done: no"
    assert reason_in("Called the bank") == "Called the bank"
