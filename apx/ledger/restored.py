"""Closing what was under way or waiting in a ledger that has just been restored from a backup."""

import sqlite3
from contextlib import closing
from pathlib import Path
from typing import NamedTuple

from apx.ledger import Ledger


class UnsentNotice(NamedTuple):
    text: str
    kind: str
    channel: str | None
    markdown: int
    project: str | None
    routine_id: str | None


def unsent_notices(replaced_ledger: Path, since: float) -> list[UnsentNotice]:
    """Read the later notices, other than alerts, that still wait in a ledger. It may be missing, damaged or older."""
    sql = """SELECT n.text, n.kind, n.channel, n.markdown, p.name, r.id FROM notices n
        LEFT JOIN routines r ON r.key = n.routine_key LEFT JOIN projects p ON p.key = r.project_key
        WHERE n.made > ? AND n.kind != 'alert' AND n.told_by IS NULL
        AND n.state IN ('held', 'parked', 'pending', 'failed') ORDER BY n.id"""
    try:
        with closing(sqlite3.connect(f"{replaced_ledger.absolute().as_uri()}?mode=ro", uri=True)) as database:
            return list(map(UnsentNotice._make, database.execute(sql, (since,))))
    except sqlite3.Error:
        return []


def end_runs(ledger: Ledger, now: float) -> None:
    """End the unfinished runs. Recovery must not see them: their processes may live on in the home that was saved.

    They have not failed: one is often the routine that made the backup.
    """
    sql = """UPDATE runs SET outcome = 'cancelled', error = 'it was under way when the backup was made',
        finished = ? WHERE finished IS NULL"""
    ledger.execute(sql, now)


def miss_requests(ledger: Ledger, now: float) -> None:
    sql = """INSERT INTO runs (routine_key, origin, started, finished, outcome)
        SELECT routine_key, origin, ?1, ?1, 'missed' FROM requests WHERE waiting ORDER BY id"""
    ledger.execute(sql, now)
    ledger.execute("UPDATE requests SET waiting = 0, body = NULL WHERE waiting")
    # A failed delivery may have been sent again, and run, since the backup was made.
    ledger.execute("UPDATE requests SET may_repeat = 0 WHERE may_repeat")


def mark_notices_as_repeats(ledger: Ledger) -> None:
    """Mark the waiting notices as possibly repeated. Messages on their way are composed again, to carry the mark."""
    ledger.execute("UPDATE notices SET repeated = 1 WHERE state IN ('held', 'parked', 'pending', 'failed')")
    ledger.execute("UPDATE notices SET message_id = NULL WHERE message_id IS NOT NULL")
    ledger.execute("UPDATE messages SET owner = NULL, rest = NULL WHERE owner IS NOT NULL OR rest IS NOT NULL")


def drop_plugin_events(ledger: Ledger) -> None:
    ledger.execute("DELETE FROM events")


def lapse_buttons(ledger: Ledger) -> None:
    """Close every button and proposal, since the owner may have pressed it after the backup was made."""
    ledger.execute("UPDATE buttons SET state = 'restored' WHERE state = 'open'")


def mark_reminders_as_repeats(ledger: Ledger, now: float) -> None:
    ledger.execute("UPDATE reminders SET repeated = 1 WHERE at <= ?", now)


def forget_when_chats_were_read(ledger: Ledger) -> None:
    """Keep apx from asking for messages and taps again. They may well have been acted on since the backup."""
    ledger.execute("DELETE FROM settings WHERE name LIKE 'heard:%'")


def forget_alerts(ledger: Ledger) -> None:
    """Have each problem that goes on be mentioned again. The owner may have been told since that it was over."""
    ledger.execute("UPDATE health SET alerted = 0, complained = 0, cut_told = 0, silence_told = 0")
