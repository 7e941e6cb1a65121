"""A connection test that asks a model one short question, the way that a run would."""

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
    """Test each model once, without its fallback. Return its error, or None if it answered, by label."""

    async def check_all() -> list[str | None]:
        worker = Worker(workspace)
        try:
            return await asyncio.gather(*(_check_model(workspace, worker, label) for label in labels))
        finally:
            await worker.close()

    return dict(zip(labels, asyncio.run(check_all()), strict=True))


async def _check_model(workspace: Workspace, worker: Worker, label: str) -> str | None:
    interpolator = Filler(workspace.secrets, workspace.home.project)
    try:
        target = endpoint(workspace.config, label, interpolator)
        target = replace(target, timeout=min(target.timeout or PATIENCE, PATIENCE))
        with worker.line() as connection:
            await connection.ask(Ask(target, "This is a connection test.", "Reply with exactly one word: OK", (_TOOL,)))
    except ApxError as error:
        return workspace.mask().plus(interpolator.private)(str(error))
    return None
