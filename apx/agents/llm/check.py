"""Testing a model the way that a run uses it: it is offered a tool, and is sent the result of its call."""

import asyncio
from dataclasses import dataclass, replace

from apx.agents.llm.endpoints import resolve_endpoint
from apx.agents.worker.client import WorkerConnection, WorkerPool
from apx.agents.worker.protocol import CONTEXT_FIX, Endpoint, ModelRequest, Reply, ToolDefinition, Turn
from apx.errors import ApxError
from apx.spec.interpolation import Interpolator
from apx.workspace import Workspace

# A local server may have to load the model first.
CHECK_TIMEOUT = 90
# An agent's instructions and tools, and one full result, need about this many tokens.
MIN_CONTEXT = 16_384
_TOOL = ToolDefinition("get_ticket", "Get the number of today's ticket.", {"type": "object", "properties": {}})
_PROMPT = "Call the tool get_ticket. Then answer with the number that it gave."
_TICKET = "742"


@dataclass(frozen=True)
class ModelCheck:
    error: str | None = None
    warnings: tuple[str, ...] = ()
    """What the owner should know of a model that answers."""


def check_models(workspace: Workspace, labels: list[str]) -> dict[str, ModelCheck]:
    """Test each model once, without its fallback."""

    async def check_all() -> list[ModelCheck]:
        worker = WorkerPool(workspace)
        try:
            return await asyncio.gather(*(_check_model(workspace, worker, label) for label in labels))
        finally:
            await worker.close()

    return dict(zip(labels, asyncio.run(check_all()), strict=True))


async def _check_model(workspace: Workspace, worker: WorkerPool, label: str) -> ModelCheck:
    interpolator = Interpolator(workspace.secrets, workspace.home.project)
    try:
        endpoint = resolve_endpoint(workspace.config, label, interpolator)
        endpoint = replace(endpoint, timeout=min(endpoint.timeout or CHECK_TIMEOUT, CHECK_TIMEOUT))
        with worker.connection() as connection:
            replies = await _converse(connection, endpoint)
    except ApxError as error:
        return ModelCheck(workspace.redactor().with_values(interpolator.values_to_redact)(str(error)))
    return ModelCheck(warnings=_warnings(label, replies))


async def _converse(connection: WorkerConnection, endpoint: Endpoint) -> list[Reply]:
    request = ModelRequest(endpoint, "This is a connection test.", _PROMPT, (_TOOL,))
    first = await connection.request(request)
    if not first.calls:
        return [first]
    turn = Turn(first, (f"The ticket's number is {_TICKET}.",) * len(first.calls))
    return [first, await connection.request(replace(request, turns=(turn,)))]


def _warnings(label: str, replies: list[Reply]) -> tuple[str, ...]:
    warnings = []
    fix = "Routines that need tools may not work with it: choose a model that can call them."
    if not replies[0].calls:
        warnings.append(f"The model `{label}` answers, but did not call a tool when asked to. {fix}")
    elif _TICKET not in replies[-1].text:
        warnings.append(f"The model `{label}` called a tool, but did not use its result. {fix}")
    context = replies[-1].context_size
    if context and context < MIN_CONTEXT:
        warnings.append(
            f"Ollama gives the model `{label}` a context of {context:,} tokens, and a run that reads more fails. "
            f"{CONTEXT_FIX}"
        )
    return tuple(warnings)
