"""The tools of one run: which of them the model is offered, and carrying out its calls."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from apx.agents.checkouts import require_trusted_checkouts
from apx.agents.prompt import wrap_untrusted
from apx.agents.run import Run
from apx.agents.tools.tool import MAX_RESULT_BYTES, Tool, function_tool, index_by_name
from apx.agents.worker.protocol import ToolCall, ToolDefinition, WorkerLostError
from apx.errors import ApxError
from apx.ledger.steps import StepKind
from apx.system.output import BoundedBuffer
from apx.system.secrets import Redactor
from apx.system.text import did_you_mean

MAX_SERVER_TOOL_BYTES = 16_000
# OpenAI takes 128 tools in a request, and apx's own need room too.
MAX_SERVER_TOOLS = 100
LOAD_TOOLS = "load_tools"
_GRANT_FOR_TOOL = {
    "write_file": "tools.write: [FOLDER/]",
    "fetch_url": "tools.fetch: [HOST]",
    "remember": "memory: true",
}


class Toolbox:
    """A run's tools. When the servers' tools are many, the model gets their names, and loads those that it needs."""

    def __init__(self, run: Run, own_tools: Sequence[Tool], server_tools: Sequence[Tool] = ()) -> None:
        self._run = run
        self.tools = index_by_name([*own_tools, *server_tools])
        # A replay's tools read and run nothing, so it may use a foreign checkout.
        self.needs_trusted_checkouts = True
        self._on_demand: list[str] = []
        self._loaded: list[str] = []
        self._successes = 0
        self._last_failure: str | None = None
        if _are_too_many(server_tools):
            self._on_demand = list(self.tools)[len(own_tools) :]
            description = f"Load tools, so that you can call them. Give `names` from: {', '.join(self._on_demand)}"
            self.tools[LOAD_TOOLS] = function_tool(LOAD_TOOLS, description, self._load_tools)

    @property
    def total_failure(self) -> str | None:
        """The reason for the last failure, if calls were made and none of them worked."""
        return None if self._successes else self._last_failure

    def definitions(self) -> tuple[ToolDefinition, ...]:
        """Return the definitions to send with the next request, redacted."""
        on_demand = set(self._on_demand)
        names = [name for name in self.tools if name not in on_demand] + self._loaded
        return tuple(_redact_definition(self.tools[name].definition, self._run.redact) for name in names)

    async def call(self, call: ToolCall) -> str:
        """Carry out a call, add it to the transcript, and return what the model is told.

        The run fails if a checkout has turned foreign, before the call or during it.
        """
        if not self.needs_trusted_checkouts:
            return await self._call(call)
        run = self._run
        require_trusted_checkouts(run.workspace, run.project, run.routine)
        result = await self._call(call)
        require_trusted_checkouts(run.workspace, run.project, run.routine)
        return result

    async def _call(self, call: ToolCall) -> str:
        self._run.add_step(StepKind.CALL, call.arguments, call.tool)
        try:
            tool = self._find(call.tool)
            result = await tool.call(_parse_arguments(call))
        except WorkerLostError:
            raise
        except (ApxError, OSError) as error:
            message = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            self._last_failure = self._redact_and_truncate(message)
            self._run.add_step(StepKind.REFUSED, self._last_failure, call.tool)
            return f"The call failed.\n{wrap_untrusted(self._last_failure)}"
        if call.tool != LOAD_TOOLS:
            self._successes += 1
        if tool.trusted_result:
            result = self._run.redact(result)
            self._run.add_step(StepKind.RESULT, result, call.tool)
            return result
        result = self._redact_and_truncate(result)
        self._run.add_step(StepKind.RESULT, result, call.tool)
        return wrap_untrusted(result)

    def _find(self, name: str) -> Tool:
        """Return a tool, and load it: a model that calls one without loading it may need its schema next."""
        if name not in self.tools:
            raise ApxError(_describe_missing_tool(name, self.tools))
        if name in self._on_demand and name not in self._loaded:
            self._loaded = [*self._loaded, name][-MAX_SERVER_TOOLS:]
        return self.tools[name]

    async def _load_tools(self, names: list[str]) -> str:
        if len(names) > MAX_SERVER_TOOLS:
            raise ApxError(f"Load at most {MAX_SERVER_TOOLS} tools at once.")
        # Those that are asked for again go last, so that loading the others does not push them out.
        self._loaded.sort(key=lambda name: name in names)
        for name in names:
            self._find(name)
        return "Loaded."

    def _redact_and_truncate(self, text: str) -> str:
        output = BoundedBuffer(self._run.redact, MAX_RESULT_BYTES)
        output.add(text.encode(errors="replace"))
        return output.text()


def _are_too_many(tools: Sequence[Tool]) -> bool:
    if len(tools) > MAX_SERVER_TOOLS:
        return True
    return len(json.dumps([vars(tool.definition) for tool in tools])) > MAX_SERVER_TOOL_BYTES


def _describe_missing_tool(name: str, offered: Iterable[str]) -> str:
    if name in _GRANT_FOR_TOOL:
        return f"Refused: `{name}` is not granted. The owner can allow it with `{_GRANT_FOR_TOOL[name]}`."
    return (
        f"There is no tool named `{name}`.{did_you_mean(name, offered)} "
        "The owner adds tools with `tools.servers` and `tools.commands`."
    )


def _parse_arguments(call: ToolCall) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
        # Encoding rejects lone surrogates, which JSON escapes can produce.
        json.dumps(arguments, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ApxError("The arguments must be a JSON object.")
    return arguments


def _redact_definition(tool: ToolDefinition, redact: Redactor) -> ToolDefinition:
    return replace(tool, description=redact(tool.description), parameters=_redact_schema(tool.parameters, redact))


def _redact_schema(value: Any, redact: Redactor) -> Any:
    """Redact the strings in a JSON schema, where a server may quote its own settings. Type names are kept."""
    if isinstance(value, str):
        return redact(value)
    if isinstance(value, list):
        return [_redact_schema(item, redact) for item in value]
    if not isinstance(value, dict):
        return value
    redacted = {}
    for key, item in value.items():
        if key == "type" and isinstance(item, str):
            redacted[key] = item
        else:
            redacted[key] = _redact_schema(item, redact)
    return redacted
