"""How much each model was used on each day of the last year."""

from datetime import date

from orgagent.change.journal.database import Database


class Usage(Database):
    def count_call(self, day: date, model: str, tokens_in: int, tokens_out: int) -> None:
        self.query(
            "INSERT INTO usage VALUES (?1, ?2, 1, ?3, ?4) ON CONFLICT DO UPDATE "
            "SET calls = calls + 1, tokens_in = tokens_in + ?3, tokens_out = tokens_out + ?4",
            *(day.isoformat(), model, tokens_in, tokens_out),
        )
        self.query("DELETE FROM usage WHERE day < date(?, '-1 year')", day.isoformat())

    def usage(self, day: date) -> tuple[int, int]:
        """The day's calls and tokens."""
        ((calls, tokens),) = self.query(
            "SELECT total(calls), total(tokens_in + tokens_out) FROM usage WHERE day = ?",
            day.isoformat(),
        )
        return int(calls), int(tokens)
