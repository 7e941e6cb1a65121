"""The steps that make up each run's transcript."""

from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger

# The kind given to the new lines of a running command, for whoever watches. They are stored in the command's own step.
MORE_OUTPUT = "more output"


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
    COMMAND = "command"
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


def shows_output(transcript: list[Step], output: str) -> bool:
    """Tell whether a run's output is already in its transcript, as an answer or as what its command printed."""
    kinds = {step.kind for step in transcript}
    return StepKind.COMMAND in kinds or any(step.kind == StepKind.ANSWER and step.text == output for step in transcript)


def add_step(ledger: Ledger, run_id: int, kind: StepKind, title: str, text: str, now: float) -> None:
    ledger.execute("INSERT INTO steps VALUES (NULL, ?, ?, ?, ?, ?)", run_id, now, kind, title, text)


def put_step(ledger: Ledger, run_id: int, step: Step) -> int:
    """Add a step, or replace the one with its id, and return the id."""
    sql = "INSERT OR REPLACE INTO steps VALUES (nullif(?, 0), ?, ?, ?, ?, ?)"
    return ledger.execute(sql, step.id, run_id, step.at, step.kind, step.title, step.text).lastrowid or 0


def steps_of(ledger: Ledger, run_id: int) -> list[Step]:
    rows = ledger.rows("SELECT id, at, kind, title, text FROM steps WHERE run_id = ? ORDER BY id", run_id)
    return list(map(Step._make, rows))
