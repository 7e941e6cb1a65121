"""A connection test that asks a model one short question, the way that a run would."""

import asyncio
from dataclasses import replace

from apx.agents.llm.endpoints import resolve_endpoint
from apx.agents.worker.client import WorkerPool
from apx.agents.worker.protocol import ModelRequest, ToolDefinition
from apx.errors import ApxError
from apx.spec.interpolation import Interpolator
from apx.workspace import Workspace

# A local server may have to load the model first.
CHECK_TIMEOUT = 90
# Every run offers tools, and some models refuse a request that does.
_TOOL = ToolDefinition("task_list", "List the open tasks.", {"type": "object", "properties": {}})


def check_models(workspace: Workspace, labels: list[str]) -> dict[str, str | None]:
    """Test each model once, without its fallback. Return its error, or None if it answered, by label."""

    async def check_all() -> list[str | None]:
        worker = WorkerPool(workspace)
        try:
            return await asyncio.gather(*(_check_model(workspace, worker, label) for label in labels))
        finally:
            await worker.close()

    return dict(zip(labels, asyncio.run(check_all()), strict=True))


async def _check_model(workspace: Workspace, worker: WorkerPool, label: str) -> str | None:
    interpolator = Interpolator(workspace.secrets, workspace.home.project)
    try:
        target = resolve_endpoint(workspace.config, label, interpolator)
        target = replace(target, timeout=min(target.timeout or CHECK_TIMEOUT, CHECK_TIMEOUT))
        with worker.connection() as connection:
            await connection.request(
                ModelRequest(target, "This is a connection test.", "Reply with exactly one word: OK", (_TOOL,))
            )
    except ApxError as error:
        return workspace.redactor().with_values(interpolator.values_to_redact)(str(error))
    return None
