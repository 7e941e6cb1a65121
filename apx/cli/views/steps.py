"""Printing the steps of a run's transcript."""

import textwrap
from collections.abc import Iterator

from apx.cli.output import Piece, Styled
from apx.ledger.steps import MORE_OUTPUT, Step, StepKind

_STEP_LABELS: dict[str, Styled] = {
    StepKind.PRE: Styled("pre $", "dim"),
    StepKind.INPUT: Styled("Given as", "dim"),
    StepKind.INSTRUCTIONS: Styled("Instructions", "dim"),
    StepKind.PROMPT: Styled("Prompt", "bold"),
    StepKind.SAID: Styled("Agent", "blue"),
    StepKind.CALL: Styled("Agent calls", "cyan"),
    StepKind.RESULT: Styled("Result of", "dim"),
    StepKind.REFUSED: Styled("Failed:", "red"),
    StepKind.ANSWER: Styled("Agent answers", "blue"),
    StepKind.COMMAND: Styled("$", "dim"),
    StepKind.POST: Styled("post $", "dim"),
    StepKind.NOTE: Styled("apx", "yellow"),
}


def step_pieces(step: Step) -> Iterator[Piece]:
    if step.kind == MORE_OUTPUT:
        yield textwrap.indent(step.text, "    ")
        return
    yield _STEP_LABELS[step.kind]
    if step.title:
        yield f" {step.title.rstrip()}"
    if step.text:
        yield f"\n{textwrap.indent(step.text, '    ')}"
