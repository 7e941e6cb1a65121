"""The owner's own Claude Code, which signs each request itself. Its tools, hooks and settings are off."""

import asyncio
import contextlib
import re
import subprocess
import tempfile
from dataclasses import replace
from pathlib import Path

import psutil
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.models.claude_agent import ClaudeAgentModel
from pydantic_ai.providers.claude_agent import ClaudeAgentProvider
from pydantic_ai.settings import ModelSettings
from pydantic_ai.tools import ToolDefinition

from apx.agents.worker.protocol import Endpoint
from apx.errors import ApxError

# An older one may read a file that a prompt or a tool's result mentions as `@path`, whatever the agent's grants.
MIN_VERSION = (2, 1, 248)
_VERSION_TIMEOUT = 30
# How long a process waits for a tool's result. After that, a new one is sent the conversation so far.
_WAIT_TIMEOUT = 300


class _Conversation:
    """One process of Claude Code. It runs in an empty folder, so it finds no project's files."""

    def __init__(self, endpoint: Endpoint, tools: list[ToolDefinition]) -> None:
        self.tools = tools
        self._resources = contextlib.AsyncExitStack()
        self._folder = Path(self._resources.enter_context(tempfile.TemporaryDirectory(prefix="apx-"))).resolve()
        self.id = self._folder.name
        provider = ClaudeAgentProvider(cli_path=endpoint.program, cwd=self._folder)
        self.model = ClaudeAgentModel(endpoint.name, provider=provider)

    async def open(self) -> None:
        await self._resources.enter_async_context(self.model)

    async def close(self) -> None:
        # Asked to stop while it waits for a result, it goes on calling the model by itself, past every limit.
        for process in psutil.Process().children(recursive=True):
            with contextlib.suppress(psutil.Error):
                if Path(process.cwd()) == self._folder:
                    process.kill()
        await self._resources.aclose()


class ClaudeCodeModel(ClaudeAgentModel):
    """Keeps a process from a tool call to its result, which keeps its prompt cache too."""

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint.name)
        self._endpoint = endpoint
        self._waiting: dict[str | None, tuple[_Conversation, asyncio.Task[None]]] = {}

    async def request(
        self,
        messages: list[ModelMessage],
        model_settings: ModelSettings | None,
        model_request_parameters: ModelRequestParameters,
    ) -> ModelResponse:
        conversation = await self._conversation_for(messages, model_request_parameters.function_tools)
        messages = [*messages[:-1], replace(messages[-1], conversation_id=conversation.id)]
        try:
            response = await conversation.model.request(messages, model_settings, model_request_parameters)
        except BaseException:
            await conversation.close()
            raise
        # It does not wait for the result of a tool that it was not given: it calls the model again by itself.
        called = {call.tool_name for call in response.tool_calls}
        if called and called <= {tool.name for tool in conversation.tools}:
            self._waiting[conversation.id] = conversation, asyncio.create_task(self._close_later(conversation))
        else:
            await conversation.close()
        return replace(response, conversation_id=conversation.id)

    async def end_conversations(self) -> None:
        while self._waiting:
            _, (conversation, timer) = self._waiting.popitem()
            timer.cancel()
            await conversation.close()

    async def _conversation_for(self, messages: list[ModelMessage], tools: list[ToolDefinition]) -> _Conversation:
        ids = [message.conversation_id for message in messages if isinstance(message, ModelResponse)]
        if ids and ids[-1] in self._waiting:
            conversation, timer = self._waiting.pop(ids[-1])
            timer.cancel()
            # A process keeps the tools that it started with.
            if conversation.tools == tools:
                return conversation
            await conversation.close()
        conversation = _Conversation(self._endpoint, tools)
        await conversation.open()
        return conversation

    async def _close_later(self, conversation: _Conversation) -> None:
        await asyncio.sleep(_WAIT_TIMEOUT)
        del self._waiting[conversation.id]
        await conversation.close()


def model_at(endpoint: Endpoint) -> ClaudeCodeModel:
    assert endpoint.program
    if _version(endpoint.program) < MIN_VERSION:
        needed = ".".join(map(str, MIN_VERSION))
        raise ApxError(f"The model `{endpoint.label}` needs Claude Code {needed} or later. Run `claude update`.")
    return ClaudeCodeModel(endpoint)


def _version(program: str) -> tuple[int, ...]:
    try:
        output = subprocess.check_output(
            [program, "--version"], stdin=subprocess.DEVNULL, text=True, timeout=_VERSION_TIMEOUT
        )
    except (OSError, subprocess.SubprocessError):
        raise ApxError(f"Claude Code does not start. Run `{program} --version` to see why.") from None
    return tuple(map(int, re.findall(r"\d+", output)[:3]))
