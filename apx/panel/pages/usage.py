"""The Usage page: tokens by day, and totals by routine."""

from datetime import datetime, timedelta

from apx.ledger import routines, usage
from apx.panel.request import PageRequest, page

_DAYS = 30


def totals(request: PageRequest) -> str:
    ledger = request.workspace.ledger
    config = request.workspace.config
    today = datetime.fromtimestamp(request.now, config.zone).date()
    days = [today - timedelta(back) for back in reversed(range(_DAYS))]
    tokens = usage.tokens_by_day(ledger, days[0])
    rows = usage.by_routine(ledger, days[0])
    shown = request.paginate(lambda _: rows)
    names = {each.address: each.name for row in shown.items for each in routines.with_id(ledger, row.routine)}
    return request.render_page(
        "usage.html",
        days=[(day, tokens.get(day, 0)) for day in days],
        top=_round_up(max(tokens.values(), default=0)),
        rows=rows,
        shown=shown,
        names=names,
        projects={project.name for project in request.status.projects},
        costs=[row.cost for row in rows if row.cost is not None],
        is_cost_partial=any(row.unpriced_tokens for row in rows),
        limit=config.daily_tokens,
    )


def _round_up(number: int) -> int:
    """Round up to a number that makes a good label for the top of a chart, and whose half does too."""
    unit: int = 10 ** max(len(str(number)) - 1, 1)
    return min(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= number)


ROUTES = [page("/usage", totals)]
