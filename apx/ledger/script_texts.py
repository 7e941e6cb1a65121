"""The text of each applied script, by its hash, so that a plan can show how one has changed."""

from collections.abc import Mapping

from apx.ledger import Ledger


def get(ledger: Ledger, digest: str) -> str | None:
    text: str | None = ledger.value("SELECT text FROM script_texts WHERE digest = ?", digest)
    return text


def add(ledger: Ledger, texts: Mapping[str, str]) -> None:
    ledger.execute_many("INSERT OR IGNORE INTO script_texts VALUES (?, ?)", texts.items())


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute(
        """DELETE FROM script_texts WHERE digest NOT IN (
            SELECT value FROM (SELECT scripts FROM routines UNION SELECT scripts FROM servers), json_each(scripts)
        )"""
    )
