"""Recording token usage, and enforcing the daily limit."""

import contextlib
import time
from datetime import date, datetime

from apx.agents.desk import Run
from apx.agents.protocol import Reply
from apx.errors import ApxError, LedgerError
from apx.ledger import conditions, usage

_CONDITION_PREFIX = "daily_tokens:"


class OutOfTokensError(ApxError):
    """The daily token limit is reached. The owner is alerted once for all the runs that it stops."""


def require_allowance(run: Run) -> None:
    """Alert the owner and raise an error if today's tokens are spent."""
    ledger = run.workspace.ledger
    limit = run.config.daily_tokens
    today = _today(run)
    if limit is None or usage.tokens_on(ledger, today) < limit:
        return
    text = f"Today's {limit:,} tokens are spent, so no model is called until midnight. To go on, raise `daily_tokens`."
    condition_key = f"{_CONDITION_PREFIX}{today}:{limit}"
    for stale_key in conditions.starting_with(ledger, _CONDITION_PREFIX).keys() - {condition_key}:
        conditions.clear(ledger, stale_key)
    conditions.note(ledger, condition_key, text, time.time())
    raise OutOfTokensError(text)


def record(run: Run, reply: Reply) -> None:
    # A full disk must not cost the answer that has just been paid for.
    with contextlib.suppress(LedgerError):
        usage.spend(run.workspace.ledger, _today(run), run.routine.key, run.id, reply.tokens, reply.cost)


def _today(run: Run) -> date:
    return datetime.fromtimestamp(time.time(), run.config.zone).date()
