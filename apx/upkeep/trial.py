"""Asking a model one short question, the way that a run would."""

import asyncio
from dataclasses import replace

from apx.agents.client import Worker
from apx.agents.endpoints import endpoint
from apx.agents.protocol import Ask, Offer
from apx.errors import ApxError
from apx.spec.variables import Filler
from apx.workspace import Workspace

# A local server may have to load the model first.
PATIENCE = 90
# Every run offers tools, and some models refuse a request that does.
_TOOL = Offer("task_list", "List the open tasks.", {"type": "object", "properties": {}})


def model_troubles(workspace: Workspace, labels: list[str]) -> dict[str, str | None]:
    """By label, why it did not answer. Each is tried once, and without its fallback."""

    async def try_all() -> list[str | None]:
        worker = Worker(workspace)
        try:
            return await asyncio.gather(*(_trouble(workspace, worker, label) for label in labels))
        finally:
            await worker.close()

    return dict(zip(labels, asyncio.run(try_all()), strict=True))


async def _trouble(workspace: Workspace, worker: Worker, label: str) -> str | None:
    fill = Filler(workspace.secrets, workspace.home.project)
    try:
        target = endpoint(workspace.config, label, fill)
        target = replace(target, timeout=min(target.timeout or PATIENCE, PATIENCE))
        with worker.line() as line:
            await line.ask(Ask(target, "This is a connection test.", "Reply with exactly one word: OK", (_TOOL,)))
    except ApxError as error:
        return workspace.mask().plus(fill.private)(str(error))
    return None
