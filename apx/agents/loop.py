"""The agent's loop: ask the model, carry out its tool calls, and ask again until it answers."""

from dataclasses import dataclass, field, replace
from functools import partial

from apx.agents import endings
from apx.agents.endings import Doubt
from apx.agents.llm.client import ModelClient
from apx.agents.prompt import strip_data_tags
from apx.agents.run import Run
from apx.agents.toolbox import Toolbox
from apx.agents.worker.protocol import ModelRequest, Reply, Turn
from apx.errors import ApxError
from apx.ledger.steps import StepKind
from apx.system.output import clip
from apx.system.text import pluralize
from apx.system.threads import in_thread

MAX_CALLS_PER_REPLY = 50
MAX_ANSWER_SIZE = 256 * 1024
_NO_ANSWER = {
    Doubt.EMPTY: "The model's answer was empty, also when it was asked again.",
    Doubt.CALL_AS_TEXT: "The model wrote a tool call as text, also when it was asked again.",
}


@dataclass
class AgentLoop:
    """One run's exchange with a model, from the prompt to the final answer."""

    run: Run
    model: ModelClient
    toolbox: Toolbox
    instructions: str
    prompt: str
    history: tuple[Turn, ...] = ()
    """The turns that followed the prompt before this run, when it carries on a chat. They must be redacted."""
    turns: list[Turn] = field(default_factory=list)

    async def answer(self) -> str:
        """Return the model's final, non-empty answer. Any other ending raises an ApxError."""
        self.run.add_step(StepKind.INSTRUCTIONS, self.instructions)
        self.run.add_step(StepKind.PROMPT, self.prompt)
        has_asked = False
        first_answer = ""
        while True:
            reply, text = await self._work_until_answer()
            report = endings.unsent_report(self.turns, text)
            report = replace(report, text=self._clean(report.text))
            doubt = endings.find_doubt(text, report.text, self.toolbox.tools)
            if doubt is None or (has_asked and doubt not in _NO_ANSWER):
                break
            self._record_aside(text)
            if has_asked:
                self.model.fall_back(ApxError(_NO_ANSWER[doubt]))
                self.turns = [turn for turn in self.turns if turn.reply.calls]
                has_asked = False
            else:
                question = doubt.question(report.text)
                self.run.add_step(StepKind.NOTE, f"Asking once more: {question}")
                self.turns.append(Turn(reply, (), follow_up=question))
                has_asked, first_answer = True, text
        if doubt is Doubt.SIGN_OFF:
            text = endings.with_report(first_answer, text, report)
        self.run.add_step(StepKind.ANSWER, text)
        return text

    async def _work_until_answer(self) -> tuple[Reply, str]:
        """Carry out the model's calls until it makes none. Return that last reply, and its text."""
        while True:
            reply = await self._next_reply()
            text = self._clean(reply.text)
            problem = self._failure_reason(reply)
            if not reply.calls and not problem:
                return reply, text
            self._record_aside(text)
            if problem:
                raise ApxError(problem)
            results = [await self.toolbox.call(call) for call in reply.calls]
            self.turns.append(Turn(reply, tuple(results)))

    async def _next_reply(self) -> Reply:
        build_request = partial(
            ModelRequest,
            instructions=self.run.redact(self.instructions),
            prompt=self.run.redact(self.prompt),
            tools=await in_thread(self.toolbox.definitions),
            turns=(*self.history, *self.turns),
        )
        return await self.model.reply(build_request)

    def _clean(self, text: str) -> str:
        return clip(self.run.redact(strip_data_tags(endings.strip_thinking(text))), MAX_ANSWER_SIZE)

    def _record_aside(self, text: str) -> None:
        if text:
            self.run.add_step(StepKind.SAID, text)

    def _failure_reason(self, reply: Reply) -> str | None:
        spec, tokens = self.run.spec, self.run.tokens
        steps = 1 + sum(1 for turn in self.turns if turn.reply.calls)
        if reply.cut_off:
            return f"The model's answer was cut off by {reply.cut_off}."
        if tokens > spec.max_tokens:
            return f"The run used {tokens:,} tokens, which is past its `max_tokens` of {spec.max_tokens:,}."
        if reply.calls and steps >= spec.max_steps:
            return f"The agent had not finished after {pluralize(spec.max_steps, 'step')}, its `max_steps`."
        if len(reply.calls) > MAX_CALLS_PER_REPLY:
            return f"The model made {len(reply.calls):,} tool calls at once: the limit is {MAX_CALLS_PER_REPLY}."
        return None
