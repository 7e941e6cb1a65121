"""The agent's loop: ask the model, carry out its tool calls, and ask again until it answers."""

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
_GRANTS = {"write_file": "tools.write: [FOLDER/]", "fetch_url": "tools.fetch: [HOST]", "remember": "memory: true"}


@dataclass
class Conversation:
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
        """The final answer, which is not empty. Everything short of one is an ApxError."""
        self.run.step(StepKind.INSTRUCTIONS, self.instructions)
        self.run.step(StepKind.PROMPT, self.prompt)
        self.offers = await in_thread(lambda: tuple(_masked_offer(t.offer, self.run.mask) for t in self.tools.values()))
        while True:
            reply = await self.asker.reply(self.line, self._request_to)
            self.tokens += reply.tokens
            text = clip(self.run.mask(without_fences(without_thinking(reply.text))), LARGEST_ANSWER)
            problem = self._why_it_must_end(reply, text)
            if text:
                self.run.step(StepKind.SAID if reply.calls or problem else StepKind.ANSWER, text)
            if problem:
                raise ApxError(problem)
            if not reply.calls:
                return text
            self.turns.append(Turn(reply, tuple([await self._carry_out(call) for call in reply.calls])))

    def _request_to(self, endpoint: Endpoint) -> Ask:
        mask = self.run.mask
        return Ask(endpoint, mask(self.instructions), mask(self.prompt), self.offers, tuple(self.turns))

    def _why_it_must_end(self, reply: Reply, text: str) -> str | None:
        spec = self.run.spec
        if reply.cut_off:
            return f"The model's answer was cut off by {reply.cut_off}."
        if self.tokens > spec.max_tokens:
            return f"The run used {self.tokens:,} tokens, which is past its `max_tokens` of {spec.max_tokens:,}."
        if reply.calls and len(self.turns) + 1 >= spec.max_steps:
            return f"The agent had not finished after {counted(spec.max_steps, 'step')}, its `max_steps`."
        if len(reply.calls) > MOST_CALLS_AT_ONCE:
            return f"The model made {len(reply.calls):,} tool calls at once: the limit is {MOST_CALLS_AT_ONCE}."
        return None if text or reply.calls else "The model's answer was empty."

    async def _carry_out(self, call: Call) -> str:
        self.run.step(StepKind.CALL, call.arguments, call.tool)
        try:
            if not (tool := self.tools.get(call.tool)):
                raise ApxError(_why_absent(call.tool, self.tools))
            result = await tool.use(_arguments(call))
        except WorkerLostError:
            raise
        except (ApxError, OSError) as error:
            reason = self._cut(f"{error.strerror}." if isinstance(error, OSError) else str(error))
            self.failures.append(reason)
            self.run.step(StepKind.REFUSED, reason, call.tool)
            return f"The call failed.\n{fenced(reason)}"
        self.successes += 1
        result = self.run.mask(result) if tool.instructs else self._cut(result)
        self.run.step(StepKind.RESULT, result, call.tool)
        return result if tool.instructs else fenced(result)

    def _cut(self, text: str) -> str:
        output = Output(LARGEST_RESULT)
        output.add(text.encode(errors="replace"))
        return output.text(self.run.mask)


def _why_absent(name: str, offered: Iterable[str]) -> str:
    if name in _GRANTS:
        return f"Refused: `{name}` is not granted. The owner can allow it with `{_GRANTS[name]}`."
    return (
        f"There is no tool named `{name}`.{did_you_mean(name, offered)} "
        "The owner adds tools with `tools.servers` and `tools.commands`."
    )


def _arguments(call: Call) -> dict[str, Any]:
    try:
        arguments = json.loads(call.arguments or "{}")
        json.dumps(arguments, ensure_ascii=False).encode()
    except (ValueError, RecursionError):
        arguments = None
    if not isinstance(arguments, dict):
        raise ApxError("The arguments must be a JSON object.")
    return arguments


def _masked_offer(offer: Offer, mask: Mask) -> Offer:
    return Offer(offer.name, mask(offer.description), _masked(offer.parameters, mask))


def _masked(value: Any, mask: Mask) -> Any:
    """A server may quote its own settings in a schema."""
    if isinstance(value, dict):
        return {
            key: item if key == "type" and isinstance(item, str) else _masked(item, mask) for key, item in value.items()
        }
    if isinstance(value, list):
        return [_masked(item, mask) for item in value]
    return mask(value) if isinstance(value, str) else value
