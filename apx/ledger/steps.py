"""The steps that make up each run's transcript."""

import re
from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger, shared_texts

# The kind given to the new lines of a running command, for whoever watches. They are stored in the command's own step.
MORE_OUTPUT = "more output"
# What a model is sent has the time and the notes, which differ at each run, around long texts that do not. So it is cut
# at each edge of its data, and before the line with the time.
_PIECE_EDGE = r"(?m)^(?=<data-|</data-|It is \w+ \d{4}-)"


class StepKind(StrEnum):
    PRE = "pre"
    INPUT = "input"
    """What the action was given, if not just what `pre` printed. Its title is the placeholder's name."""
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
    put_step(ledger, run_id, Step(0, now, kind, title, text))


def put_step(ledger: Ledger, run_id: int, step: Step, *, share: bool = True) -> int:
    """Add a step, or replace the one with its id, and return the id. Do not `share` a text that will be replaced."""
    sql = """INSERT OR REPLACE INTO steps (id, run_id, at, kind, title, title_id, text, text_id, pieces)
        VALUES (nullif(?, 0), ?, ?, ?, ?, ?, ?, ?, ?)"""
    with ledger.transaction(durable=False):
        title = shared_texts.share(ledger, step.title)
        text: tuple[str, int | None] = (step.text, None)
        pieces = None
        if step.kind in (StepKind.INSTRUCTIONS, StepKind.PROMPT):
            text = ("", None)
            pieces = shared_texts.share_pieces(ledger, re.split(_PIECE_EDGE, step.text))
        elif share:
            text = shared_texts.share(ledger, step.text)
        return ledger.execute(sql, step.id, run_id, step.at, step.kind, *title, *text, pieces).lastrowid or 0


def steps_of(ledger: Ledger, run_id: int) -> list[Step]:
    sql = f"""SELECT id, at, kind, {shared_texts.column("title")}, {shared_texts.column("text")}, pieces
        FROM steps WHERE run_id = ? ORDER BY id"""
    return [
        Step(step_id, at, kind, title, shared_texts.join_pieces(ledger, pieces) if pieces else text)
        for step_id, at, kind, title, text, pieces in ledger.rows(sql, run_id)
    ]
