"""Getting one reply from a model: trying again, and then its fallback."""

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


def wait_before_retry(tries: int, retry_after: float | None) -> float | None:
    """None when it is time to give this model up."""
    if tries >= TRIES or (retry_after or 0) > LONGEST_WAIT:
        return None
    # Runs that were refused together should not all come back together.
    return 2.0 ** (tries - 1) * random.uniform(0.75, 1.25) if retry_after is None else retry_after


class Asker:
    """Once it has moved to a fallback, it stays there for the rest of the run."""

    def __init__(self, run: Run, label: str) -> None:
        self._run = run
        label, *self._fallbacks = endpoints.with_fallbacks(run.config, label)
        self.endpoint = self._resolve(label)

    async def reply(self, line: Line, request_to: Callable[[Endpoint], Ask]) -> Reply:
        while True:
            try:
                return await self._insist(line, request_to(self.endpoint))
            except PassingError as error:
                if not self._fallbacks:
                    raise
                self._fall_back(error)

    async def _insist(self, line: Line, request: Ask) -> Reply:
        tries = 0
        while True:
            spending.require_allowance(self._run)
            self._run.called_model = True
            tries += 1
            try:
                reply = await line.ask(request)
            except PassingError as error:
                if (wait := wait_before_retry(tries, error.retry_after)) is None:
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
        fill = Filler(self._run.workspace.secrets, self._run.project.folder)
        endpoint = endpoints.endpoint(self._run.config, label, fill)
        if fill.private:
            self._run.mask = self._run.mask.plus(fill.private)
        return endpoint
