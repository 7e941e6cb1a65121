"""The agent's loop: ask the model, run its tool calls, and ask again until it answers."""

import json
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any

from apx.agents.answers import without_thinking
from apx.agents.asking import Asker
from apx.agents.client import Line
from apx.agents.desk import Run
from apx.agents.fence import fenced, without_fences
from apx.agents.protocol import Ask, Call, Endpoint, Offer, Reply, Turn, WorkerLostError
from apx.agents.tool import LARGEST_RESULT, Tool
from apx.errors import ApxError
from apx.ledger.steps import StepKind
from apx.system.output import Output, clip
from apx.system.secrets import Mask
from apx.system.text import counted, did_you_mean
from apx.system.threads import in_thread

MOST_CALLS_AT_ONCE = 50
LARGEST_ANSWER = 256 * 1024
_GRANT_FOR_TOOL = {
    "write_file": "tools.write: [FOLDER/]",
    "fetch_url": "tools.fetch: [HOST]",
    "remember": "memory: true",
}


@dataclass
class Conversation:
    """One run's exchange with a model, from the prompt to the final answer."""

    run: Run
    line: Line
    asker: Asker
    instructions: str
    prompt: str
    tools: dict[str, Tool]
    offers: tuple[Offer, ...] = ()
    turns: list[Turn] = field(default_factory=list)
    tokens: int = 0
    successes: int = 0
    failures: list[str] = field(default_factory=list)

    async def answer(self) -> str:
        """Return the model's final, non-empty answer. Any other ending raises an ApxError."""
        self.run.step(StepKind.INSTRUCTIONS, self.instructions)
        self.run.step(StepKind.PROMPT, self.prompt)
        self.offers = await in_thread(self._redacted_definitions)
        while True:
            reply = await self.asker.reply(self.line, self._build_request)
            self.tokens += reply.tokens
            text = without_fences(without_thinking(reply.text))
            text = clip(self.run.mask(text), LARGEST_ANSWER)
            problem = self._failure_reason(reply, text)
            if text:
                is_final = not reply.calls and not problem
                self.run.step(StepKind.ANSWER if is_final else StepKind.SAID, text)
            if problem:
                raise ApxError(problem)
            if not reply.calls:
                return text
            results = [await self._call_tool(call) for call in reply.calls]
            self.turns.append(Turn(reply, tuple(results)))

    def _redacted_definitions(self) -> tuple[Offer, ...]:
        return tuple(_redact_definition(tool.offer, self.run.mask) for tool in self.tools.values())

    def _build_request(self, endpoint: Endpoint) -> Ask:
        mask = self.run.mask
        return Ask(endpoint, mask(self.instructions), mask(self.prompt), self.offers, tuple(self.turns))

    def _failure_reason(self, reply: Reply, text: str) -> str | None:
        spec = self.run.spec
        if reply.cut_off:
            return f"The model's answer was cut off by {reply.cut_off}."
        if self.tokens > spec.max_tokens:
            return f"The run used {self.tokens:,} tokens, which is past its `max_tokens` of {spec.max_tokens:,}."
        if reply.calls and len(self.turns) + 1 >= spec.max_steps:
            return f"The agent had not finished after {counted(spec.max_steps, 'step')}, its `max_steps`."
        if len(reply.calls) > MOST_CALLS_AT_ONCE:
            return f"The model made {len(reply.calls):,} tool calls at once: the limit is {MOST_CALLS_AT_ONCE}."
        if not text and not reply.calls:
            return "The model's answer was empty."
        return None

    async def _call_tool(self, call: Call) -> str:
        self.run.step(StepKind.CALL, call.arguments, call.tool)
        try:
            tool = self.tools.get(call.tool)
            if tool is None:
                raise ApxError(_describe_missing_tool(call.tool, self.tools))
            result = await tool.use(_parse_arguments(call))
        except WorkerLostError:
            raise
        except (ApxError, OSError) as error:
            message = f"{error.strerror}." if isinstance(error, OSError) else str(error)
            reason = self._redact_and_truncate(message)
            self.failures.append(reason)
            self.run.step(StepKind.REFUSED, reason, call.tool)
            return f"The call failed.\n{fenced(reason)}"
        self.successes += 1
        if tool.instructs:
            result = self.run.mask(result)
            self.run.step(StepKind.RESULT, result, call.tool)
            return result
        result = self._redact_and_truncate(result)
        self.run.step(StepKind.RESULT, result, call.tool)
        return fenced(result)

    def _redact_and_truncate(self, text: str) -> str:
        output = Output(LARGEST_RESULT)
        output.add(text.encode(errors="replace"))
        return output.text(self.run.mask)


def _describe_missing_tool(name: str, offered: Iterable[str]) -> str:
    if name in _GRANT_FOR_TOOL:
        return f"Refused: `{name}` is not granted. The owner can allow it with `{_GRANT_FOR_TOOL[name]}`."
    return (
        f"There is no tool named `{name}`.{did_you_mean(name, offered)} "
        "The owner adds tools with `tools.servers` and `tools.commands`."
    )


def _parse_arguments(call: Call) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
        # Encoding rejects lone surrogates, which JSON escapes can produce.
        json.dumps(arguments, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ApxError("The arguments must be a JSON object.")
    return arguments


def _redact_definition(offer: Offer, mask: Mask) -> Offer:
    return Offer(offer.name, mask(offer.description), _redact_schema(offer.parameters, mask))


def _redact_schema(value: Any, mask: Mask) -> Any:
    """Redact the strings in a JSON schema, where a server may quote its own settings. Type names are kept."""
    if isinstance(value, str):
        return mask(value)
    if isinstance(value, list):
        return [_redact_schema(item, mask) for item in value]
    if not isinstance(value, dict):
        return value
    redacted = {}
    for key, item in value.items():
        if key == "type" and isinstance(item, str):
            redacted[key] = item
        else:
            redacted[key] = _redact_schema(item, mask)
    return redacted
