"""Long texts of runs and steps, each stored once."""

from apx.ledger import Ledger

MIN_LENGTH = 256


def store(ledger: Ledger, text: str) -> int:
    """Return the id of this text. Call it in the transaction that refers to it, or pruning may take it first."""
    import hashlib

    digest = hashlib.sha256(text.encode()).digest()
    found = ledger.value("SELECT id FROM shared_texts WHERE digest = ?", digest)
    return int(found or ledger.value("INSERT INTO shared_texts VALUES (NULL, ?, ?) RETURNING id", digest, text))


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute(
        """DELETE FROM shared_texts WHERE id NOT IN (
            SELECT text_id FROM steps WHERE text_id IS NOT NULL
            UNION SELECT output_id FROM runs WHERE output_id IS NOT NULL
        )"""
    )
