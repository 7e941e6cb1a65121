"""What the last scan of each project's files found: problems, and reasons to hold its changes."""

from collections.abc import Iterable
from enum import StrEnum
from typing import NamedTuple

from apx.errors import Problem
from apx.ledger import Ledger


class HoldKind(StrEnum):
    GIT = "git"
    AGENT = "agent"
    """Only a ledger from before servers had a sandbox has one. It lasts until `apx apply`."""
    REMOVAL = "removal"
    MANUAL = "manual"


class Hold(NamedTuple):
    kind: HoldKind
    reason: str


def problems(ledger: Ledger, project_key: int) -> list[Problem]:
    rows = ledger.rows("SELECT file, line, message FROM problems WHERE project_key = ? ORDER BY rowid", project_key)
    return [Problem(*row) for row in rows]


def count_invalid_files(ledger: Ledger) -> int:
    return int(ledger.value("SELECT count(*) FROM (SELECT DISTINCT project_key, file FROM problems)"))


def set_problems(ledger: Ledger, project_key: int, found: Iterable[Problem]) -> None:
    ledger.execute("DELETE FROM problems WHERE project_key = ?", project_key)
    ledger.execute_many("INSERT INTO problems VALUES (?, ?, ?, ?)", ((project_key, *problem[:3]) for problem in found))


def holds(ledger: Ledger, project_key: int) -> list[Hold]:
    rows = ledger.rows("SELECT kind, reason FROM holds WHERE project_key = ? ORDER BY kind", project_key)
    return [Hold(HoldKind(kind), reason) for kind, reason in rows]


def set_holds(ledger: Ledger, project_key: int, found: Iterable[Hold]) -> None:
    ledger.execute("DELETE FROM holds WHERE project_key = ?", project_key)
    ledger.execute_many("INSERT OR REPLACE INTO holds VALUES (?, ?, ?)", ((project_key, *hold) for hold in found))
