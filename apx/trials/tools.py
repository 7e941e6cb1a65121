"""Standing in for an agent's tools, so that a trial changes nothing."""

import json
import re
from collections.abc import Awaitable, Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from functools import partial
from typing import Any

from apx.agents.loop import AgentLoop
from apx.agents.mcp.servers import TOOL_SEPARATOR
from apx.agents.proposals import NOT_MADE, PROPOSAL_DESCRIPTION, PROPOSAL_PREFIX
from apx.agents.toolbox import LOAD_TOOLS
from apx.agents.tools.tool import Tool, function_tool
from apx.agents.worker.protocol import ToolDefinition
from apx.errors import ApxError
from apx.spec.cases import Case, CaseCall

READING_TOOLS = ("read_file", "list_files", "search_files", "load_skill", "task_list", "fetch_url")
WRITING_TOOLS = ("write_file", "task_create")
# Neither reaches outside the run: notes are saved with a run's result, which a trial never records.
_INNER_TOOLS = (LOAD_TOOLS, "remember")
_JSON_TYPES = {bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}

Arguments = Mapping[str, Any]


class UnrecordedCallError(Exception):
    """The agent made a call that has no recorded result. It is no ApxError, so that it ends the loop."""


def with_any_call_to(case: Case, tools: Iterable[str]) -> Case:
    """Let these writing tools take any arguments. They tell the agent nothing, and it never words a text the same."""
    calls = (*case.calls, *(CaseCall(tool=tool, result="Done.") for tool in tools))
    return case.model_copy(update={"calls": calls})


def describe_call(tool: str, arguments: Arguments) -> str:
    return f"{tool} {json.dumps(arguments, ensure_ascii=False)}"


@dataclass
class LiveTools:
    """The tools of a try. The built-in ones that read are called, and any other call is noted and not made."""

    asked: Sequence[str]
    """The routine's `tools.ask`."""
    context: str | None = None
    not_made: list[str] = field(default_factory=list)
    proposals: list[str] = field(default_factory=list)

    def adapt(self, loop: AgentLoop) -> None:
        _stand_in(loop, self._note, keep=(*READING_TOOLS, *_INNER_TOOLS))

    async def _note(self, tool: str, arguments: Arguments) -> str:
        if _is_asked(tool, self.asked):
            self.proposals.append(describe_call(tool, arguments))
            return NOT_MADE
        self.not_made.append(describe_call(tool, arguments))
        return "This run is a trial, so the call was not made. Go on without its result."


@dataclass
class RecordedTools:
    """The tools of a replay or a case. A call gets the result on record for the same call."""

    context: str | None
    calls: list[CaseCall]
    server_tools: Sequence[ToolDefinition]
    asked: Sequence[str]
    """The routine's `tools.ask`."""
    instructions: str | None = None
    """The instructions to send in place of today's."""
    prompt: str | None = None
    """The prompt to send in place of the routine's."""
    proposals: list[str] = field(default_factory=list)
    _loop: AgentLoop | None = None

    @property
    def unknown_server_call(self) -> str | None:
        """The first call to a server's tool that was not offered, which a real run might have had."""
        if self._loop is None:
            return None
        for turn in self._loop.turns:
            for call in turn.reply.calls:
                if TOOL_SEPARATOR in call.tool and call.tool not in self._loop.toolbox.tools:
                    return f"{call.tool} {call.arguments}"
        return None

    def adapt(self, loop: AgentLoop) -> None:
        self._loop = loop
        loop.toolbox.needs_trusted_checkouts = False
        skills = loop.toolbox.tools["load_skill"]

        async def load_skill(arguments: Arguments) -> str:
            # A skill's text is part of today's instructions. Its other files are read by a tool.
            if self.instructions or arguments.get("file"):
                return await self._look_up("load_skill", arguments)
            return await skills.call(arguments)

        _stand_in(loop, self._look_up, keep=_INNER_TOOLS)
        loop.toolbox.tools["load_skill"] = replace(skills, call=load_skill)
        for definition in self.server_tools:
            loop.toolbox.tools.setdefault(definition.name, self._server_tool(definition))
        if any(call.tool == LOAD_TOOLS for call in self.calls):
            loop.toolbox.tools[LOAD_TOOLS] = function_tool(LOAD_TOOLS, "Load tools, by their `names`.", _load_tools)
        loop.instructions = self.instructions or loop.instructions
        loop.prompt = self.prompt or loop.prompt

    def _server_tool(self, definition: ToolDefinition) -> Tool:
        is_asked = _is_asked(definition.name, self.asked)
        if is_asked:
            definition = replace(definition, description=f"{PROPOSAL_DESCRIPTION} {definition.description}")
        return Tool(definition, partial(self._look_up, definition.name), trusted_result=is_asked)

    async def _look_up(self, tool: str, arguments: Arguments) -> str:
        """Give a repeated call its results in order, and then the last again. A proposal needs none on record."""
        is_asked = _is_asked(tool, self.asked)
        # An edit to `tools.ask` makes the results from before it wrong.
        of_tool = [
            call for call in self.calls if call.tool == tool and call.result.startswith(PROPOSAL_PREFIX) == is_asked
        ]
        same = [call for call in of_tool if call.arguments is not None and self._is_same(call, arguments)]
        matches = same or [call for call in of_tool if call.arguments is None]
        if is_asked and (not matches or matches[0].result == NOT_MADE):
            self.proposals.append(describe_call(tool, arguments))
            return NOT_MADE
        if not matches:
            raise UnrecordedCallError(describe_call(tool, arguments))
        if len(matches) > 1:
            self.calls.remove(matches[0])
        if matches[0].fails:
            raise ApxError(matches[0].result)
        return matches[0].result

    def _is_same(self, call: CaseCall, arguments: Arguments) -> bool:
        """Compare arguments. A model may spell out an optional one's default, such as `offset: 0`, or leave it out."""
        assert self._loop is not None
        defaults = _comparable(self._loop.toolbox.tools[call.tool].defaults)
        return bool(defaults | _comparable(call.arguments) == defaults | _comparable(arguments))


def server_tools_in(calls: Sequence[CaseCall], grants: Sequence[str] | None) -> list[ToolDefinition]:
    """Describe the granted servers' tools from calls that were made to them, since no server is started to ask."""
    properties: dict[str, dict[str, Any]] = {}
    for call in calls:
        if TOOL_SEPARATOR in call.tool and _is_granted(call.tool, grants):
            schemas = {name: _schema_of(value) for name, value in (call.arguments or {}).items()}
            properties.setdefault(call.tool, {}).update(schemas)
    return [
        ToolDefinition(name, name.replace("_", " "), {"type": "object", "properties": schemas})
        for name, schemas in sorted(properties.items())
    ]


def _stand_in(loop: AgentLoop, answer: Callable[[str, Arguments], Awaitable[str]], keep: Sequence[str]) -> None:
    for name, tool in loop.toolbox.tools.items():
        # A command may take the name of a built-in tool that the routine lacks.
        if name not in keep or name in loop.run.spec.tools.commands:
            loop.toolbox.tools[name] = replace(tool, call=partial(answer, name))


async def _load_tools(names: list[str]) -> str:
    return "Loaded."


def _is_asked(tool: str, asked: Sequence[str]) -> bool:
    return tool in asked or _is_granted(tool, asked)


def _is_granted(tool: str, grants: Sequence[str] | None) -> bool:
    if grants is None:
        return True
    for grant in grants:
        whole_server = f"{grant}{TOOL_SEPARATOR}*"
        for pattern in (whole_server, TOOL_SEPARATOR.join(grant.rsplit(".", 1))):
            if fnmatchcase(tool, re.sub(r"[^\w*?\[\]-]", "_", pattern, flags=re.ASCII)):
                return True
    return False


def _schema_of(value: Any) -> dict[str, Any]:
    if isinstance(value, list):
        return {"type": "array", "items": _schema_of(value[0] if value else "")}
    return {"type": _JSON_TYPES.get(type(value), "string")}


def _comparable(value: Any) -> Any:
    """Turn scalars into text, as they are in a file of cases, and drop the keys that have no value."""
    if isinstance(value, Mapping):
        return {key: _comparable(item) for key, item in value.items() if item is not None}
    if isinstance(value, list):
        return [_comparable(item) for item in value]
    return value if isinstance(value, str) else json.dumps(value)
