"""How much each model was used on each day of the last year."""

from datetime import date
from typing import NamedTuple

from orgagent.change.journal.database import Database


class DailyUsage(NamedTuple):
    """One day's totals over all models."""

    calls: int
    tokens: int


class Usage(Database):
    """The part of the journal that counts calls to models, for the daily budget."""

    def count_call(self, day: date, model: str, tokens_in: int, tokens_out: int) -> None:
        """Add one call to a day's totals, and drop those that are over a year older."""
        sql = (
            "INSERT INTO usage VALUES (?1, ?2, 1, ?3, ?4) ON CONFLICT DO UPDATE "
            "SET calls = calls + 1, tokens_in = tokens_in + ?3, tokens_out = tokens_out + ?4"
        )
        self.query(sql, day.isoformat(), model, tokens_in, tokens_out)
        self.query("DELETE FROM usage WHERE day < date(?, '-1 year')", day.isoformat())

    def usage(self, day: date) -> DailyUsage:
        """How much was used on a day, counting the tokens of both prompts and replies."""
        sql = "SELECT total(calls), total(tokens_in + tokens_out) FROM usage WHERE day = ?"
        calls, tokens = self.query(sql, day.isoformat())[0]
        return DailyUsage(int(calls), int(tokens))
