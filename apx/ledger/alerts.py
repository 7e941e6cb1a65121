"""The problem that each alert is about, and when that problem ended."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from apx.ledger import Ledger
from apx.ledger.runs import NOT_AN_ANSWER

_FAILING = "failing:"


class Incident(NamedTuple):
    """A time during which a problem lasted, from its first alert to its end."""

    problem: str
    began: float
    ended: float

    @property
    def is_failing_routine(self) -> bool:
        return self.problem.startswith(_FAILING)


def failing(routine_key: int) -> str:
    """Return the name of the problem that a routine has while its runs fail."""
    return f"{_FAILING}{routine_key}"


def last_failure_at(ledger: Ledger, routine_key: int) -> float | None:
    sql = f"""SELECT finished FROM runs WHERE routine_key = ? AND outcome = 'failed' AND {NOT_AN_ANSWER}
        ORDER BY id DESC LIMIT 1"""
    moment: float | None = ledger.value(sql, routine_key)
    return moment


def add(ledger: Ledger, notice_id: int, problem: str) -> None:
    ledger.execute("INSERT INTO alerts VALUES (?, ?, NULL, 0)", notice_id, problem)


def add_all_clear(ledger: Ledger, notice_id: int, problem: str, ended: float) -> None:
    """Record that a notice announces the end of a problem, and end it."""
    ledger.execute("INSERT INTO alerts VALUES (?, ?, NULL, 1)", notice_id, problem)
    end(ledger, problem, ended)


def end(ledger: Ledger, problem: str, ended: float) -> None:
    ledger.execute("UPDATE alerts SET ended = ? WHERE problem = ? AND ended IS NULL", ended, problem)


def refused_before(ledger: Ledger, notice_ids: Iterable[int]) -> list[int]:
    """Return the alerts that wait to be tried again, and whose end one of these notices announces on their channel."""
    sql = """SELECT n.id FROM alerts a
        CROSS JOIN alerts earlier ON earlier.problem = a.problem AND earlier.ended = a.ended
        CROSS JOIN notices n ON n.id = earlier.notice_id
        WHERE a.notice_id IN (SELECT value FROM json_each(?)) AND a.is_all_clear
        AND state = 'failed' AND told_by IS NULL AND message_id IS NULL AND NOT suspect
        AND channel IS (SELECT channel FROM notices WHERE id = a.notice_id)"""
    return [notice_id for (notice_id,) in ledger.rows(sql, json.dumps(list(notice_ids)))]


def past_incidents(ledger: Ledger, notice_ids: Iterable[int]) -> dict[int, tuple[Incident, bool]]:
    """Return, for each of these notices whose problem is over, its incident and whether it is the all-clear."""
    sql = """SELECT notice_id, is_all_clear, problem, (
            SELECT min(made) FROM alerts CROSS JOIN notices n ON n.id = notice_id
            WHERE problem = a.problem AND ended = a.ended
        ), ended
        FROM alerts a WHERE notice_id IN (SELECT value FROM json_each(?)) AND ended IS NOT NULL"""
    rows = ledger.rows(sql, json.dumps(list(notice_ids)))
    return {notice_id: (Incident(*fields), bool(is_all_clear)) for notice_id, is_all_clear, *fields in rows}
