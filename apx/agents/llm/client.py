"""Getting one reply from a model, within the day's token limit, with retries and then its fallback."""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable
from datetime import date, datetime, timedelta

from apx.agents.context import Run
from apx.agents.llm import endpoints
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import Endpoint, ModelRequest, Reply, TransientError
from apx.errors import ApxError, LedgerError
from apx.ledger import conditions, usage
from apx.ledger.conditions import ConditionKind
from apx.ledger.steps import StepKind
from apx.spec.interpolation import Interpolator

MAX_ATTEMPTS = 4
MAX_RETRY_DELAY = 60.0


class OutOfTokensError(ApxError):
    """The daily token limit is reached. The owner is alerted once for all the runs that it stops."""


def check_daily_tokens(run: Run) -> None:
    """Raise an error if today's tokens are spent, the routine's own or those of all routines."""
    ledger = run.workspace.ledger
    today = _today(run)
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


def _has_spent_own_daily_tokens(run: Run) -> bool:
    limit = run.spec.daily_tokens
    return limit is not None and usage.routine_tokens_on(run.workspace.ledger, _today(run), run.routine.key) >= limit


def _check_max_tokens(run: Run) -> None:
    limit = run.spec.max_tokens
    if run.tokens >= limit:
        raise ApxError(f"The run used {run.tokens:,} tokens, which leaves none of its `max_tokens` of {limit:,}.")


def record_usage(run: Run, reply: Reply, fallback: str | None = None) -> None:
    run.tokens += reply.tokens
    # A full disk must not cost the answer that has just been paid for.
    with contextlib.suppress(LedgerError):
        usage.add_tokens(run.workspace.ledger, _today(run), run.routine.key, run.id, reply.tokens, reply.cost, fallback)


def _today(run: Run) -> date:
    return datetime.fromtimestamp(time.time(), run.config.zone).date()


def retry_delay(attempts: int, retry_after: float | None) -> float | None:
    """Return the seconds to wait before the next attempt, or None to give up on this model."""
    if attempts >= MAX_ATTEMPTS:
        return None
    if retry_after is None:
        # The jitter keeps runs that were refused together from retrying together.
        return 2.0 ** (attempts - 1) * random.uniform(0.75, 1.25)
    if retry_after > MAX_RETRY_DELAY:
        return None
    return retry_after


class ModelClient:
    """Calls a run's model. After switching to a fallback, it keeps that one for the rest of the run."""

    def __init__(self, run: Run, connection: WorkerConnection, label: str) -> None:
        self._run = run
        self._connection = connection
        self._label, *self._fallbacks = endpoints.fallback_chain(run.config, label)
        self._fallback: str | None = None
        self._first_failure: ApxError | None = None
        self.endpoint = self._resolve(label)

    async def reply(self, build_request: Callable[[Endpoint], ModelRequest]) -> Reply:
        while True:
            try:
                return await self._with_retries(build_request(self.endpoint))
            except TransientError as error:
                self.fall_back(error)

    async def _with_retries(self, request: ModelRequest) -> Reply:
        attempts = 0
        while True:
            check_daily_tokens(self._run)
            _check_max_tokens(self._run)
            self._run.called_model = True
            attempts += 1
            try:
                reply = await self._connection.request(request)
            except TransientError as error:
                if error.discarded:
                    record_usage(self._run, error.discarded, self._fallback)
                wait = retry_delay(attempts, error.retry_after)
                if wait is None:
                    raise
                self._run.add_step(StepKind.NOTE, f"{error} Trying again in {wait:.0f}s.")
                await asyncio.sleep(wait)
            else:
                record_usage(self._run, reply, self._fallback)
                with contextlib.suppress(LedgerError):
                    self._update_fallback_alert()
                return reply

    def fall_back(self, cause: ApxError) -> None:
        """Switch to the next fallback. If there is none, raise the cause."""
        if not self._fallbacks:
            raise cause
        label = self._fallbacks.pop(0)
        try:
            self.endpoint = self._resolve(label)
        except ApxError as error:
            raise ApxError(f"{cause} Its fallback cannot be used. {error}") from None
        self._run.add_step(StepKind.NOTE, f"{cause} Going on with its fallback, `{label}`.")
        self._fallback = label
        self._first_failure = self._first_failure or cause

    def _update_fallback_alert(self) -> None:
        """Alert when a fallback first answers. A model that comes and goes alerts again only after a whole good day."""
        run, ledger = self._run, self._run.workspace.ledger
        if not run.id:
            return
        if self._fallback:
            text = f"The fallback `{self._fallback}` answered in place of `{self._label}`. {self._first_failure}"
            conditions.record(ledger, ConditionKind.FALLBACK, self._label, text=run.redact(text), alert_at=time.time())
        elif not usage.used_a_fallback_since(ledger, _today(run) - timedelta(1)):
            conditions.clear_all(ledger, ConditionKind.FALLBACK)

    def _resolve(self, label: str) -> Endpoint:
        interpolate = Interpolator(self._run.workspace.secrets, self._run.project.folder)
        endpoint = endpoints.resolve_endpoint(self._run.config, label, interpolate)
        self._run.redact.learn(interpolate.values_to_redact)
        return endpoint
