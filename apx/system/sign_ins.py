"""OAuth sign-ins, kept among the secrets where no `secret://` reference reaches them."""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import ExitStack, asynccontextmanager
from dataclasses import dataclass
from typing import Any

from apx.system.files import file_lock
from apx.system.secrets import SIGN_IN_SCOPE, MissingSecretError, Secrets

_LOCK_POLL_INTERVAL = 0.05


@dataclass(frozen=True)
class SignIn:
    """A JSON object that is replaced whole. Values under keys that end in `token` or `secret` are masked."""

    secrets: Secrets
    name: str

    def load(self) -> dict[str, Any] | None:
        try:
            stored: dict[str, Any] = json.loads(self.secrets.scope(SIGN_IN_SCOPE).get(self.name))
        except MissingSecretError:
            return None
        return stored

    def save(self, stored: Mapping[str, Any]) -> None:
        self.secrets.scope(SIGN_IN_SCOPE).set(self.name, json.dumps(stored))

    def forget(self) -> None:
        if self.load() is not None:
            self.secrets.scope(SIGN_IN_SCOPE).remove(self.name)

    @asynccontextmanager
    async def lock(self) -> AsyncIterator[None]:
        """Keep other tasks and processes from renewing. A refresh token works once, so load again under the lock."""
        import asyncio

        folder = self.secrets.scope(SIGN_IN_SCOPE).folder
        folder.mkdir(parents=True, exist_ok=True)
        with ExitStack() as held:
            while True:
                try:
                    held.enter_context(file_lock(folder / f".{self.name}.lock", wait=False))
                    break
                except BlockingIOError:
                    # A thread that waited for the lock could not be cancelled.
                    await asyncio.sleep(_LOCK_POLL_INTERVAL)
            yield
