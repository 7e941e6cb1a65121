"""Long texts of runs and steps, each stored once."""

import json
from collections.abc import Iterable

from apx.ledger import Ledger

_MIN_LENGTH = 256
_MIN_PIECE_LENGTH = 64


def share(ledger: Ledger, text: str) -> tuple[str, int | None]:
    """Return the values for a text's own column and its `_id` column. Call it in the transaction that writes them."""
    if len(text) < _MIN_LENGTH:
        return text, None
    return "", _id_of(ledger, text)


def share_pieces(ledger: Ledger, pieces: Iterable[str]) -> str:
    """Return the value for a `pieces` column. Call it in the transaction that writes it."""
    stored = [piece if len(piece) < _MIN_PIECE_LENGTH else _id_of(ledger, piece) for piece in pieces if piece]
    return json.dumps(stored, ensure_ascii=False, separators=(",", ":"))


def join_pieces(ledger: Ledger, pieces: str) -> str:
    sql = "SELECT content FROM shared_texts WHERE id = ?"
    return "".join(piece if isinstance(piece, str) else ledger.value(sql, piece) or "" for piece in json.loads(pieces))


def _id_of(ledger: Ledger, text: str) -> int:
    import hashlib

    digest = hashlib.sha256(text.encode()).digest()
    found = ledger.value("SELECT id FROM shared_texts WHERE digest = ?", digest)
    return int(found or ledger.value("INSERT INTO shared_texts VALUES (NULL, ?, ?) RETURNING id", digest, text))


def column(name: str) -> str:
    """Return the SQL that reads a column whose text may be shared."""
    return f"ifnull((SELECT content FROM shared_texts s WHERE s.id = {name}_id), {name})"


def prune(ledger: Ledger, now: float) -> None:
    ledger.execute(
        """DELETE FROM shared_texts WHERE id NOT IN (
            SELECT text_id FROM steps WHERE text_id IS NOT NULL
            UNION SELECT title_id FROM steps WHERE title_id IS NOT NULL
            UNION SELECT piece.value FROM steps, json_each(pieces) piece WHERE piece.type = 'integer'
            UNION SELECT output_id FROM runs WHERE output_id IS NOT NULL
        )"""
    )
