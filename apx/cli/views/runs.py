"""Printing runs, for `apx routines` and `apx runs`."""

from collections.abc import Sequence
from datetime import tzinfo

from apx.cli.output import Cell, Piece, Styled, echo, echo_json, echo_table
from apx.ledger.runs import Outcome, RunRecord
from apx.system.clock import format_time, iso
from apx.system.text import one_line
from apx.workspace import Workspace

# Each outcome has a shape of its own, so that colour is never the only signal.
OUTCOME_BARS: dict[str, Styled] = {
    Outcome.RAN: Styled("▄", "green"),
    Outcome.NOTIFIED: Styled("█", "blue"),
    Outcome.SKIPPED: Styled("▁", "dim"),
    Outcome.FAILED: Styled("✗", "red"),
    Outcome.MISSED: Styled("·", "yellow"),
    Outcome.CANCELLED: Styled("○", "dim"),
}
_MAY_HAVE_A_NOTICE = (Outcome.NOTIFIED, Outcome.FAILED, Outcome.CANCELLED)


def styled_outcome(run: RunRecord) -> Styled:
    if run.outcome in OUTCOME_BARS:
        return Styled(run.outcome, OUTCOME_BARS[run.outcome].style)
    return Styled(run.outcome, "cyan")


def run_as_json(run: RunRecord, zone: tzinfo, delivery: str | None) -> dict[str, object]:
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
        "fallback": run.fallback,
        "commit": run.revision,
        "dirty": bool(run.dirty),
    }


def deliveries(workspace: Workspace, runs: Sequence[RunRecord]) -> dict[int, str]:
    from apx.notices.inbox import describe_deliveries

    return describe_deliveries(workspace, [run.id for run in runs if run.outcome in _MAY_HAVE_A_NOTICE])


def echo_runs(workspace: Workspace, runs: Sequence[RunRecord], as_json: bool) -> None:
    zone = workspace.zone
    delivery = deliveries(workspace, runs)
    if as_json:
        echo_json([run_as_json(run, zone, delivery.get(run.id)) for run in runs])
    elif not runs:
        echo("No runs yet. Try one with `apx routines run ID`.")
    else:
        rows = (_row(run, zone, delivery.get(run.id)) for run in runs)
        echo_table(("run", "routine", "when", "outcome", "tokens", "result"), rows)


def _row(run: RunRecord, zone: tzinfo, delivery: str | None) -> list[Cell]:
    when = run.started
    if run.slot and run.outcome == Outcome.MISSED:
        when = run.slot
    outcome: list[Piece] = [styled_outcome(run)]
    if delivery is not None:
        outcome.append(f" ({delivery})")
    if run.fallback:
        outcome.append(f", by fallback {run.fallback}")
    return [
        str(run.id),
        f"{run.project}/{run.routine}",
        format_time(when, zone),
        tuple(outcome),
        f"{run.tokens:,}",
        one_line(run.error or run.output),
    ]


def summary_pieces(run: RunRecord, delivery: str | None) -> list[Piece]:
    """Summarise a run on one line, like `Run 7: notified (sent), 412 tokens`."""
    pieces: list[Piece] = [f"Run {run.id}: ", styled_outcome(run)]
    if delivery:
        pieces.append(f" ({delivery})")
    pieces.append(f", {run.tokens:,} tokens")
    if run.cost:
        pieces.append(f", ${run.cost:.4f}")
    if run.cost and run.unpriced_tokens:
        pieces.append(" or more")
    if run.fallback:
        pieces.append(f", by fallback {run.fallback}")
    return pieces
