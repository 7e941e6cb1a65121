"""Commits outside a project's branch that may run: the owner's own, and those that the owner has accepted."""

from collections.abc import Iterable

from apx.ledger import Ledger


def own(ledger: Ledger, project_key: int) -> set[str]:
    rows = ledger.rows("SELECT revision FROM trusted_commits WHERE project_key = ? AND accepted = 0", project_key)
    return {revision for (revision,) in rows}


def accepted(ledger: Ledger, project_key: int) -> list[str]:
    rows = ledger.rows("SELECT revision FROM trusted_commits WHERE project_key = ? AND accepted = 1", project_key)
    return [revision for (revision,) in rows]


def add_own(ledger: Ledger, project_key: int, revisions: Iterable[str]) -> None:
    rows = ((project_key, revision) for revision in revisions)
    ledger.execute_many("INSERT OR IGNORE INTO trusted_commits VALUES (?, 0, ?)", rows)


def accept(ledger: Ledger, project_key: int, revision: str) -> None:
    ledger.execute("INSERT OR IGNORE INTO trusted_commits VALUES (?, 1, ?)", project_key, revision)
