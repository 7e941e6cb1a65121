"""Getting one reply from a model, within the day's token limit, with retries and then its fallback."""

import asyncio
import contextlib
import random
import time
from collections.abc import Callable
from dataclasses import replace
from datetime import timedelta

from apx.agents.llm import endpoints
from apx.agents.llm.tokens import check_daily_tokens, check_max_tokens, record_usage, today_for
from apx.agents.run import Run
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import Endpoint, ModelRequest, Reply, TransientError
from apx.errors import ApxError, LedgerError
from apx.ledger import conditions, usage
from apx.ledger.conditions import ConditionKind
from apx.ledger.steps import StepKind
from apx.spec.interpolation import Interpolator

MAX_ATTEMPTS = 4
MAX_RETRY_DELAY = 60.0
_TIME_FOR_FALLBACK = 60.0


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
            check_max_tokens(self._run)
            self._run.called_model = True
            attempts += 1
            try:
                reply = await self._request(request)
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

    async def _request(self, request: ModelRequest) -> Reply:
        """Make one request. With a fallback to come, it ends a minute before the run, or in half of the time left."""
        run, endpoint = self._run, request.endpoint
        if self._fallbacks and endpoint.timeout:
            left = run.deadline - time.monotonic()
            timeout = min(endpoint.timeout, max(left - _TIME_FOR_FALLBACK, left / 2))
            request = replace(request, endpoint=replace(endpoint, timeout=timeout))
        run.awaited_model = endpoint.label, time.monotonic()
        try:
            reply = await self._connection.request(request)
        except ApxError:
            run.awaited_model = None
            raise
        # A request that is cancelled stays on record, to explain the timeout.
        run.awaited_model = None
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
        elif not usage.used_a_fallback_since(ledger, today_for(run) - timedelta(1)):
            conditions.clear_all(ledger, ConditionKind.FALLBACK)

    def _resolve(self, label: str) -> Endpoint:
        interpolate = Interpolator(self._run.workspace.secrets, self._run.project.folder)
        endpoint = endpoints.resolve_endpoint(self._run.config, label, interpolate)
        self._run.redact.learn(interpolate.values_to_redact)
        return endpoint
