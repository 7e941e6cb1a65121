"""Counting the tokens that a run spends, against `max_tokens` and `daily_tokens`."""

import contextlib
import time
from datetime import date, datetime

from apx.agents.run import Run
from apx.agents.worker.protocol import Reply
from apx.errors import ApxError, LedgerError
from apx.ledger import conditions, usage
from apx.ledger.conditions import ConditionKind


class OutOfTokensError(ApxError):
    """The daily token limit is reached. The owner is alerted once for all the runs that it stops."""


def check_daily_tokens(run: Run) -> None:
    """Raise an error if today's tokens are spent, the routine's own or those of all routines."""
    ledger = run.workspace.ledger
    today = today_for(run)
    if _has_spent_own_daily_tokens(run):
        raise ApxError(
            f"Its {run.spec.daily_tokens:,} tokens for today are spent, so it calls no model until midnight. "
            "To go on, raise `daily_tokens` in its file."
        )
    limit = run.config.daily_tokens
    if limit is None or usage.tokens_on(ledger, today) < limit:
        return
    text = f"Today's {limit:,} tokens are spent, so no model is called until midnight. To go on, raise `daily_tokens`."
    if not conditions.text_of(ledger, ConditionKind.DAILY_TOKENS, today, limit):
        conditions.clear_all(ledger, ConditionKind.DAILY_TOKENS)
        conditions.record(ledger, ConditionKind.DAILY_TOKENS, today, limit, text=text, alert_at=time.time())
    raise OutOfTokensError(text)


def has_tokens_left(run: Run) -> bool:
    """Tell whether the routine's own limits let this run call a model again."""
    return run.tokens < run.spec.max_tokens and not _has_spent_own_daily_tokens(run)


def daily_tokens_left(run: Run) -> int | None:
    """Return what the routine may still spend today, or None if there is no limit."""
    ledger, today = run.workspace.ledger, today_for(run)
    left = []
    if run.config.daily_tokens is not None:
        left.append(run.config.daily_tokens - usage.tokens_on(ledger, today))
    if run.spec.daily_tokens is not None:
        left.append(run.spec.daily_tokens - usage.routine_tokens_on(ledger, today, run.routine.key))
    return min(left, default=None)


def _has_spent_own_daily_tokens(run: Run) -> bool:
    limit = run.spec.daily_tokens
    if limit is None:
        return False
    return usage.routine_tokens_on(run.workspace.ledger, today_for(run), run.routine.key) >= limit


def check_max_tokens(run: Run) -> None:
    limit = run.spec.max_tokens
    if run.tokens >= limit:
        raise ApxError(f"The run used {run.tokens:,} tokens, which leaves none of its `max_tokens` of {limit:,}.")


def record_usage(run: Run, reply: Reply, fallback: str | None = None) -> None:
    run.tokens += reply.tokens
    # A full disk must not cost the answer that has just been paid for.
    with contextlib.suppress(LedgerError):
        usage.add_tokens(
            run.workspace.ledger, today_for(run), run.routine.key, run.id, reply.tokens, reply.cost, fallback
        )


def today_for(run: Run) -> date:
    return datetime.fromtimestamp(time.time(), run.config.zone).date()
