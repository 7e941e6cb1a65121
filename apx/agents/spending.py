"""Counting tokens as they are spent, against the day's limit."""

import contextlib
import time
from datetime import date, datetime

from apx.agents.desk import Run
from apx.agents.protocol import Reply
from apx.errors import ApxError, LedgerError
from apx.ledger import conditions, usage

_TROUBLE = "daily_tokens:"


class OutOfTokensError(ApxError):
    """The owner has been alerted, once for all the runs that it stops."""


def require_allowance(run: Run) -> None:
    ledger, limit, today = run.workspace.ledger, run.config.daily_tokens, _today(run)
    if limit is None or usage.tokens_on(ledger, today) < limit:
        return
    text = f"Today's {limit:,} tokens are spent, so no model is called until midnight. To go on, raise `daily_tokens`."
    trouble = f"{_TROUBLE}{today}:{limit}"
    for past in conditions.starting_with(ledger, _TROUBLE).keys() - {trouble}:
        conditions.clear(ledger, past)
    conditions.note(ledger, trouble, text, time.time())
    raise OutOfTokensError(text)


def record(run: Run, reply: Reply) -> None:
    # A full disk must not cost the answer that has just been paid for.
    with contextlib.suppress(LedgerError):
        usage.spend(run.workspace.ledger, _today(run), run.routine.key, run.id, reply.tokens, reply.cost)


def _today(run: Run) -> date:
    return datetime.fromtimestamp(time.time(), run.config.zone).date()
