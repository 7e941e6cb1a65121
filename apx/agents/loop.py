"""The agent's loop: ask the model, carry out its tool calls, and ask again until it answers."""

import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from apx.agents.context import Run
from apx.agents.llm.client import ModelClient
from apx.agents.prompt import strip_data_tags, wrap_untrusted
from apx.agents.tools.tool import MAX_RESULT_BYTES, Tool
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import Endpoint, ModelRequest, Reply, ToolCall, ToolDefinition, Turn, WorkerLostError
from apx.errors import ApxError
from apx.ledger.steps import StepKind
from apx.system.output import BoundedBuffer, clip
from apx.system.secrets import Redactor
from apx.system.text import did_you_mean, pluralize
from apx.system.threads import in_thread

_SKIP_DECORATION = " \t\r\n\u00a0\u200b\ufeff\"'`“”‘’«»*_~#>.。![]()"
_CODE_BLOCK = re.compile(r"```\w*\n(.*)```", re.DOTALL)

MAX_CALLS_PER_REPLY = 50
MAX_ANSWER_SIZE = 256 * 1024
_GRANT_FOR_TOOL = {
    "write_file": "tools.write: [FOLDER/]",
    "fetch_url": "tools.fetch: [HOST]",
    "remember": "memory: true",
}


def strip_thinking(answer: str) -> str:
    """Remove the reasoning that some servers leave at the start of a model's answer."""
    answer = answer.strip()
    opening = re.match(r"<(think|thinking)>", answer)
    if opening:
        return answer.partition(f"</{opening[1]}>")[2].strip()
    # When the model's chat template supplies the opening tag, the answer has only the closing one.
    thinking, closing, rest = answer.partition("</think>\n")
    if closing and "<think>" not in thinking:
        return rest.strip()
    return answer


def parse_answer(answer: str) -> str | None:
    """Return the part of a non-empty answer to send to the owner, or None for a SKIP."""
    block = _CODE_BLOCK.fullmatch(answer)
    content = block[1] if block else answer
    if _is_skip(content.strip("-+ ")):
        return None
    lines = answer.split("\n")
    while lines and (not lines[-1].strip() or _is_skip(lines[-1])):
        lines.pop()
    return "\n".join(lines).rstrip() or None


def _is_skip(text: str) -> bool:
    return text.strip(_SKIP_DECORATION).lower() == "skip"


@dataclass
class AgentLoop:
    """One run's exchange with a model, from the prompt to the final answer."""

    run: Run
    connection: WorkerConnection
    model_client: ModelClient
    instructions: str
    prompt: str
    tools: dict[str, Tool]
    definitions: tuple[ToolDefinition, ...] = ()
    turns: list[Turn] = field(default_factory=list)
    tokens: int = 0
    successes: int = 0
    failures: list[str] = field(default_factory=list)

    async def answer(self) -> str:
        """Return the model's final, non-empty answer. Any other ending raises an ApxError."""
        self.run.add_step(StepKind.INSTRUCTIONS, self.instructions)
        self.run.add_step(StepKind.PROMPT, self.prompt)
        self.definitions = await in_thread(self._redacted_definitions)
        while True:
            reply = await self.model_client.reply(self.connection, self._build_request)
            self.tokens += reply.tokens
            text = strip_data_tags(strip_thinking(reply.text))
            text = clip(self.run.redact(text), MAX_ANSWER_SIZE)
            problem = self._failure_reason(reply, text)
            if text:
                is_final = not reply.calls and not problem
                self.run.add_step(StepKind.ANSWER if is_final else StepKind.SAID, text)
            if problem:
                raise ApxError(problem)
            if not reply.calls:
                return text
            results = [await self._call_tool(call) for call in reply.calls]
            self.turns.append(Turn(reply, tuple(results)))

    def _redacted_definitions(self) -> tuple[ToolDefinition, ...]:
        return tuple(_redact_definition(tool.definition, self.run.redact) for tool in self.tools.values())

    def _build_request(self, endpoint: Endpoint) -> ModelRequest:
        redact = self.run.redact
        return ModelRequest(
            endpoint, redact(self.instructions), redact(self.prompt), self.definitions, tuple(self.turns)
        )

    def _failure_reason(self, reply: Reply, text: str) -> str | None:
        spec = self.run.spec
        if reply.cut_off:
            return f"The model's answer was cut off by {reply.cut_off}."
        if self.tokens > spec.max_tokens:
            return f"The run used {self.tokens:,} tokens, which is past its `max_tokens` of {spec.max_tokens:,}."
        if reply.calls and len(self.turns) + 1 >= spec.max_steps:
            return f"The agent had not finished after {pluralize(spec.max_steps, 'step')}, its `max_steps`."
        if len(reply.calls) > MAX_CALLS_PER_REPLY:
            return f"The model made {len(reply.calls):,} tool calls at once: the limit is {MAX_CALLS_PER_REPLY}."
        if not text and not reply.calls:
            return "The model's answer was empty."
        return None

    async def _call_tool(self, call: ToolCall) -> str:
        self.run.add_step(StepKind.CALL, call.arguments, call.tool)
        try:
            tool = self.tools.get(call.tool)
            if tool is None:
                raise ApxError(_describe_missing_tool(call.tool, self.tools))
            result = await tool.call(_parse_arguments(call))
        except WorkerLostError:
            raise
        except (ApxError, OSError) as error:
            message = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            reason = self._redact_and_truncate(message)
            self.failures.append(reason)
            self.run.add_step(StepKind.REFUSED, reason, call.tool)
            return f"The call failed.\n{wrap_untrusted(reason)}"
        self.successes += 1
        if tool.trusted_result:
            result = self.run.redact(result)
            self.run.add_step(StepKind.RESULT, result, call.tool)
            return result
        result = self._redact_and_truncate(result)
        self.run.add_step(StepKind.RESULT, result, call.tool)
        return wrap_untrusted(result)

    def _redact_and_truncate(self, text: str) -> str:
        output = BoundedBuffer(self.run.redact, MAX_RESULT_BYTES)
        output.add(text.encode(errors="replace"))
        return output.text()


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


def _redact_definition(offer: ToolDefinition, redact: Redactor) -> ToolDefinition:
    return ToolDefinition(offer.name, redact(offer.description), _redact_schema(offer.parameters, redact))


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
