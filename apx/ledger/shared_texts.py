"""Long texts of runs and steps, each stored once."""

from apx.ledger import Ledger

_MIN_LENGTH = 256


def share(ledger: Ledger, text: str) -> tuple[str, int | None]:
    """Return the values for a text's own column and its `_id` column. Call it in the transaction that writes them."""
    import hashlib

    if len(text) < _MIN_LENGTH:
        return text, None
    digest = hashlib.sha256(text.encode()).digest()
    found = ledger.value("SELECT id FROM shared_texts WHERE digest = ?", digest)
    return "", found or ledger.value("INSERT INTO shared_texts VALUES (NULL, ?, ?) RETURNING id", digest, text)


def column(name: str) -> str:
    """Return the SQL that reads a column whose text may be shared."""
    return f"ifnull((SELECT content FROM shared_texts s WHERE s.id = {name}_id), {name})"


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute(
        """DELETE FROM shared_texts WHERE id NOT IN (
            SELECT text_id FROM steps WHERE text_id IS NOT NULL
            UNION SELECT title_id FROM steps WHERE title_id IS NOT NULL
            UNION SELECT output_id FROM runs WHERE output_id IS NOT NULL
        )"""
    )
