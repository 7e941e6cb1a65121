"""The steps that make up each run's transcript."""

from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger


class StepKind(StrEnum):
    PRE = "pre"
    INSTRUCTIONS = "instructions"
    PROMPT = "prompt"
    SAID = "said"
    """What the model wrote on its way to the answer."""
    CALL = "call"
    RESULT = "result"
    REFUSED = "refused"
    """A tool call that was refused or failed."""
    ANSWER = "answer"
    POST = "post"
    NOTE = "note"
    """A remark from apx itself, such as a closed gate, a retry or a fallback."""


class Step(NamedTuple):
    id: int
    at: float
    kind: str
    title: str
    """The command or the tool's name."""
    text: str


def add_step(ledger: Ledger, run_id: int, kind: StepKind, title: str, text: str, now: float) -> None:
    ledger.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?)", run_id, now, kind, title, text)


def steps_of(ledger: Ledger, run_id: int) -> list[Step]:
    rows = ledger.rows("SELECT id, at, kind, title, text FROM steps WHERE run_id = ? ORDER BY id", run_id)
    return list(map(Step._make, rows))
