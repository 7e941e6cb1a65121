"""`apx usage`."""

import time
from datetime import datetime, timedelta
from typing import Annotated

import typer

from apx.cli.options import Json, new_app
from apx.cli.output import say, say_json, say_table
from apx.ledger import usage as totals
from apx.ledger.usage import Total
from apx.system.text import counted
from apx.workspace import Workspace

app = new_app()


@app.command()
def usage(
    days: Annotated[int, typer.Option("--days", min=1, max=36_500, help="How many days, today among them.")] = 30,
    project: Annotated[str | None, typer.Option("--project", "-p", metavar="NAME", help="Only this project.")] = None,
    as_json: Json = False,
) -> None:
    """Total the runs, skips, tokens and cost of each routine."""
    workspace = Workspace.open()
    today = datetime.fromtimestamp(time.time(), workspace.zone).date()
    rows = totals.by_routine(workspace.ledger, today - timedelta(days - 1))
    if project:
        name = workspace.project(project).name
        rows = [row for row in rows if row.project == name]
    if as_json:
        say_json([row._asdict() for row in rows])
    elif not rows:
        say(f"Nothing has run in the last {counted(days, 'day')}.")
    else:
        lines = [_cells(f"{row.project}/{row.routine}", [row]) for row in rows]
        say_table(("routine", "runs", "skips", "tokens", "cost"), [*lines, _cells("total", rows)])
        say(
            f"Over the last {counted(days, 'day')}. Today: {totals.tokens_on(workspace.ledger, today):,} tokens in all."
        )


def _cells(label: str, rows: list[Total]) -> list[str]:
    runs = sum(row.runs for row in rows)
    skips = sum(row.skips for row in rows)
    tokens = sum(row.tokens for row in rows)
    return [label, f"{runs:,}", f"{skips:,}", f"{tokens:,}", _format_cost(rows)]


def _format_cost(rows: list[Total]) -> str:
    costs = [row.cost for row in rows if row.cost is not None]
    has_unpriced_tokens = any(row.tokens and row.cost is None for row in rows)
    if not costs:
        return "unknown" if has_unpriced_tokens else "-"
    if has_unpriced_tokens:
        return f"${sum(costs):,.4f} or more"
    return f"${sum(costs):,.4f}"
