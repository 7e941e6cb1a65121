"""`apx usage`."""

import time
from collections.abc import Iterator
from datetime import datetime, timedelta
from typing import Annotated

import typer

from apx.cli.common import Json, new_app
from apx.cli.output import echo, echo_json, echo_table
from apx.ledger import usage
from apx.ledger.usage import RoutineUsage
from apx.system.text import pluralize
from apx.workspace import Workspace

app = new_app()


@app.command("usage")
def show_usage(
    days: Annotated[int, typer.Option("--days", min=1, max=36_500, help="How many days, today among them.")] = 30,
    project: Annotated[str | None, typer.Option("--project", "-p", metavar="NAME", help="Only this project.")] = None,
    as_json: Json = False,
) -> None:
    """Total the runs, skips, tokens and cost of each routine."""
    workspace = Workspace.open()
    today = datetime.fromtimestamp(time.time(), workspace.zone).date()
    rows = usage.by_routine(workspace.ledger, today - timedelta(days - 1))
    if project:
        name = workspace.project(project).name
        rows = [row for row in rows if row.project == name]
    if as_json:
        echo_json([row._asdict() for row in rows])
    elif not rows:
        echo(f"Nothing has run in the last {pluralize(days, 'day')}.")
    else:
        lines = [_cells(row.address, [row]) for row in rows]
        echo_table(("routine", "runs", "skips", "tokens", "cost"), [*lines, _cells("total", rows)])
        echo(
            f"Over the last {pluralize(days, 'day')}. "
            f"Today: {usage.tokens_on(workspace.ledger, today):,} tokens in all."
        )
        for note in _notes(rows):
            echo(note)


def _notes(rows: list[RoutineUsage]) -> Iterator[str]:
    unpriced = sum(row.unpriced_tokens for row in rows)
    if unpriced and any(row.cost is not None for row in rows):
        yield f"The cost is partial: {unpriced:,} tokens have no known price."
    for row in rows:
        if row.fallback_tokens:
            yield f"{row.address} used a fallback model for {row.fallback_tokens:,} of its tokens."


def _cells(label: str, rows: list[RoutineUsage]) -> list[str]:
    runs = sum(row.runs for row in rows)
    skips = sum(row.skips for row in rows)
    tokens = sum(row.tokens for row in rows)
    return [label, f"{runs:,}", f"{skips:,}", f"{tokens:,}", _format_cost(rows)]


def _format_cost(rows: list[RoutineUsage]) -> str:
    costs = [row.cost for row in rows if row.cost is not None]
    has_unpriced_tokens = any(row.unpriced_tokens for row in rows)
    if not costs:
        return "unknown" if has_unpriced_tokens else "-"
    if has_unpriced_tokens:
        return f"${sum(costs):,.4f} or more"
    return f"${sum(costs):,.4f}"
