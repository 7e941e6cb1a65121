"""Runs, tokens and cost, by local day and routine."""

from datetime import UTC, date, datetime, timedelta
from typing import NamedTuple

from apx.ledger import Ledger

RETENTION_DAYS = 400
_ADD_COST = "cost = coalesce(cost + ?4, cost, ?4), unpriced_tokens = unpriced_tokens + iif(?4 IS NULL, ?3, 0)"


class RoutineUsage(NamedTuple):
    project: str
    routine: str
    runs: int
    skips: int
    tokens: int
    cost: float | None
    """The cost in US dollars of the requests whose price is known."""
    unpriced_tokens: int
    """The tokens that the cost leaves out."""
    fallback_tokens: int

    @property
    def address(self) -> str:
        return f"{self.project}/{self.routine}" if self.project else self.routine


def count_run(ledger: Ledger, day: date, routine_key: int, skipped: bool) -> None:
    sql = """INSERT INTO usage (day, routine_key, runs, skips) VALUES (?, ?, 1, ?)
        ON CONFLICT DO UPDATE SET runs = runs + 1, skips = skips + ?3"""
    ledger.execute(sql, day.isoformat(), routine_key, skipped)


def add_tokens(
    ledger: Ledger,
    day: date,
    routine_key: int,
    run_id: int,
    tokens: int,
    cost: float | None,
    fallback: str | None = None,
) -> None:
    """Add tokens and cost to a run, and to its routine's total for the day. `fallback` is the one that answered."""
    with ledger.transaction(durable=False):
        sql = f"""INSERT INTO usage (day, routine_key, tokens, cost, unpriced_tokens, fallback_tokens)
            VALUES (?1, ?2, ?3, ?4, iif(?4 IS NULL, ?3, 0), ?5)
            ON CONFLICT DO UPDATE SET tokens = tokens + ?3, {_ADD_COST}, fallback_tokens = fallback_tokens + ?5"""
        ledger.execute(sql, day.isoformat(), routine_key, tokens, cost, tokens if fallback else 0)
        sql = f"""UPDATE runs SET tokens = tokens + ?3, {_ADD_COST}, fallback = coalesce(?5, fallback)
            WHERE id = ?1 AND routine_key = ?2"""
        ledger.execute(sql, run_id, routine_key, tokens, cost, fallback)


def tokens_on(ledger: Ledger, day: date) -> int:
    return int(ledger.value("SELECT total(tokens) FROM usage WHERE day = ?", day.isoformat()))


def routine_tokens_on(ledger: Ledger, day: date, routine_key: int) -> int:
    sql = "SELECT total(tokens) FROM usage WHERE day = ? AND routine_key = ?"
    return int(ledger.value(sql, day.isoformat(), routine_key))


def used_a_fallback_since(ledger: Ledger, day: date) -> bool:
    return bool(ledger.value("SELECT 1 FROM usage WHERE day >= ? AND fallback_tokens LIMIT 1", day.isoformat()))


def tokens_by_day(ledger: Ledger, since: date) -> dict[date, int]:
    rows = ledger.rows("SELECT day, sum(tokens) FROM usage WHERE day >= ? GROUP BY day", since.isoformat())
    return {date.fromisoformat(day): tokens for day, tokens in rows}


def by_routine(ledger: Ledger, since: date) -> list[RoutineUsage]:
    """Return each routine's totals since a day, with the most tokens first. Trials of new files are one row."""
    rows = ledger.rows(
        """SELECT ifnull(p.name, ''), ifnull(r.id, '(not applied)'), runs, skips, tokens, cost, unpriced_tokens,
            fallback_tokens FROM (
            SELECT routine_key, sum(runs) runs, sum(skips) skips, sum(tokens) tokens, sum(cost) cost,
                sum(unpriced_tokens) unpriced_tokens, sum(fallback_tokens) fallback_tokens
            FROM usage WHERE day >= ? GROUP BY routine_key
        ) LEFT JOIN routines r ON r.key = routine_key LEFT JOIN projects p ON p.key = project_key
        ORDER BY tokens DESC, runs DESC, p.name, r.id""",
        since.isoformat(),
    )
    return list(map(RoutineUsage._make, rows))


def prune(ledger: Ledger, now: float) -> None:
    first_kept = datetime.fromtimestamp(now, UTC).date() - timedelta(RETENTION_DAYS)
    ledger.execute("DELETE FROM usage WHERE day < ?", first_kept.isoformat())
