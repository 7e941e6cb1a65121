"""How runs look, for `routines` and `runs`."""

import textwrap
from collections.abc import Iterator, Sequence
from datetime import tzinfo

from apx.cli.output import Cell, Piece, Styled, say, say_json, say_table
from apx.ledger.runs import Outcome, RunRecord
from apx.ledger.steps import Step, StepKind
from apx.system.clock import friendly, iso
from apx.system.text import one_line
from apx.workspace import Workspace

# Each outcome has a shape of its own, so that colour is never the only signal.
BARS: dict[str, Styled] = {
    Outcome.RAN: Styled("▄", "green"),
    Outcome.NOTIFIED: Styled("█", "blue"),
    Outcome.SKIPPED: Styled("▁", "dim"),
    Outcome.FAILED: Styled("✗", "red"),
    Outcome.MISSED: Styled("·", "yellow"),
}
_SPEAKERS: dict[str, Styled] = {
    StepKind.PRE: Styled("pre $", "dim"),
    StepKind.INSTRUCTIONS: Styled("Instructions", "dim"),
    StepKind.PROMPT: Styled("Prompt", "bold"),
    StepKind.SAID: Styled("Agent", "blue"),
    StepKind.CALL: Styled("Agent calls", "cyan"),
    StepKind.RESULT: Styled("Result of", "dim"),
    StepKind.REFUSED: Styled("Failed:", "red"),
    StepKind.ANSWER: Styled("Agent answers", "blue"),
    StepKind.POST: Styled("post $", "dim"),
    StepKind.NOTE: Styled("apx", "yellow"),
}


def outcome_of(run: RunRecord) -> Styled:
    return Styled(run.outcome, BARS[run.outcome].style if run.outcome in BARS else "cyan")


def as_json(run: RunRecord, zone: tzinfo, delivery: str | None) -> dict[str, object]:
    return {
        "run": run.id,
        "project": run.project,
        "routine": run.routine,
        "origin": run.origin,
        "slot": iso(run.slot, zone),
        "started": iso(run.started, zone),
        "finished": iso(run.finished, zone),
        "outcome": run.outcome,
        "output": run.output,
        "error": run.error,
        "notice": delivery,
        "tokens": run.tokens,
        "cost": run.cost,
        "commit": run.revision,
        "dirty": bool(run.dirty),
    }


def deliveries(workspace: Workspace, runs: Sequence[RunRecord]) -> dict[int, str]:
    from apx.notices.inbox import delivery_of

    return delivery_of(workspace, [run.id for run in runs if run.outcome in (Outcome.NOTIFIED, Outcome.FAILED)])


def say_runs(workspace: Workspace, runs: Sequence[RunRecord], in_json: bool) -> None:
    zone, delivery = workspace.zone, deliveries(workspace, runs)
    if in_json:
        say_json([as_json(run, zone, delivery.get(run.id)) for run in runs])
    elif not runs:
        say("No runs yet. Try one with `apx routines run ID`.")
    else:
        rows: Iterator[list[Cell]] = (
            [
                str(run.id),
                f"{run.project}/{run.routine}",
                friendly(run.slot if run.slot and run.outcome == Outcome.MISSED else run.started, zone),
                [outcome_of(run), f" ({delivery[run.id]})" if run.id in delivery else ""],
                f"{run.tokens:,}",
                one_line(run.error or run.output),
            ]
            for run in runs
        )
        say_table(("run", "routine", "when", "outcome", "tokens", "result"), rows)


def step_pieces(step: Step) -> Iterator[Piece]:
    yield _SPEAKERS[step.kind]
    yield f" {step.title.rstrip()}" if step.title else ""
    yield f"\n{textwrap.indent(step.text, '    ')}" if step.text else ""


def verdict(run: RunRecord, delivery: str | None) -> list[Piece]:
    """Like `Run 7: notified (sent), 412 tokens`."""
    cost = f", ${run.cost:.4f}" if run.cost else ""
    return [f"Run {run.id}: ", outcome_of(run), f" ({delivery})" if delivery else "", f", {run.tokens:,} tokens{cost}"]
