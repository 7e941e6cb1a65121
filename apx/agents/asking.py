"""Getting one reply from a model, with retries and fallback models."""

import asyncio
import random
from collections.abc import Callable

from apx.agents import endpoints, spending
from apx.agents.client import Line
from apx.agents.desk import Run
from apx.agents.protocol import Ask, Endpoint, PassingError, Reply
from apx.errors import ApxError
from apx.ledger.steps import StepKind
from apx.spec.variables import Filler

TRIES = 4
LONGEST_WAIT = 60.0


def wait_before_retry(attempts: int, retry_after: float | None) -> float | None:
    """Return the seconds to wait before the next attempt, or None to give up on this model."""
    if attempts >= TRIES:
        return None
    if retry_after is None:
        # The jitter keeps runs that were refused together from retrying together.
        return 2.0 ** (attempts - 1) * random.uniform(0.75, 1.25)
    if retry_after > LONGEST_WAIT:
        return None
    return retry_after


class Asker:
    """Calls a run's model. After switching to a fallback, it keeps that one for the rest of the run."""

    def __init__(self, run: Run, label: str) -> None:
        self._run = run
        label, *self._fallbacks = endpoints.with_fallbacks(run.config, label)
        self.endpoint = self._resolve(label)

    async def reply(self, connection: Line, build_request: Callable[[Endpoint], Ask]) -> Reply:
        while True:
            try:
                return await self._with_retries(connection, build_request(self.endpoint))
            except PassingError as error:
                if not self._fallbacks:
                    raise
                self._fall_back(error)

    async def _with_retries(self, connection: Line, request: Ask) -> Reply:
        attempts = 0
        while True:
            spending.require_allowance(self._run)
            self._run.called_model = True
            attempts += 1
            try:
                reply = await connection.ask(request)
            except PassingError as error:
                wait = wait_before_retry(attempts, error.retry_after)
                if wait is None:
                    raise
                self._run.step(StepKind.NOTE, f"{error} Trying again in {wait:.0f}s.")
                await asyncio.sleep(wait)
            else:
                spending.record(self._run, reply)
                return reply

    def _fall_back(self, cause: PassingError) -> None:
        label = self._fallbacks.pop(0)
        try:
            self.endpoint = self._resolve(label)
        except ApxError as error:
            raise ApxError(f"{cause} Its fallback cannot be used. {error}") from None
        self._run.step(StepKind.NOTE, f"{cause} Going on with its fallback, `{label}`.")

    def _resolve(self, label: str) -> Endpoint:
        interpolate = Filler(self._run.workspace.secrets, self._run.project.folder)
        endpoint = endpoints.endpoint(self._run.config, label, interpolate)
        if interpolate.private:
            self._run.mask = self._run.mask.plus(interpolate.private)
        return endpoint
