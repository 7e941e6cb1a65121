"""Tokens by day, and totals by routine."""

from datetime import datetime, timedelta

from apx.ledger import usage
from apx.panel.visits import Visit, page

_DAYS = 30


def totals(visit: Visit) -> str:
    ledger, config = visit.workspace.ledger, visit.workspace.config
    today = datetime.fromtimestamp(visit.now, config.zone).date()
    days = [today - timedelta(back) for back in reversed(range(_DAYS))]
    tokens, rows = usage.tokens_by_day(ledger, days[0]), usage.by_routine(ledger, days[0])
    return visit.show(
        "usage.html",
        days=[(day, tokens.get(day, 0)) for day in days],
        top=_round_up(max(tokens.values(), default=0)),
        rows=rows,
        shown=visit.slice(lambda _: rows),
        costs=[row.cost for row in rows if row.cost is not None],
        is_cost_partial=any(row.tokens and row.cost is None for row in rows),
        limit=config.daily_tokens,
    )


def _round_up(number: int) -> int:
    """To a number that labels the top of a chart well, and whose half does too."""
    unit: int = 10 ** max(len(str(number)) - 1, 1)
    return next(step * unit for step in (1, 2, 3, 4, 6, 8, 10) if step * unit >= number)


ROUTES = [page("/usage", totals)]
