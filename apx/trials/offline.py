"""Asking the model about a given input, with no command run, no server started and no tool called."""

import asyncio
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime, tzinfo
from typing import cast

from apx.agents.llm.tokens import daily_tokens_left
from apx.agents.prompt import data_section, join_paragraphs
from apx.runs import gate
from apx.runs.actions import ModelAction, agent, load_action
from apx.runs.context import RunContext
from apx.runs.results import PreResult
from apx.spec.actions import ACTIONS
from apx.spec.cases import Case, CaseCall
from apx.spec.routine import Routine
from apx.system.output import MAX_OUTPUT_BYTES
from apx.trials.endings import Ending, Verdict, ending_from, new_ending
from apx.trials.tools import RecordedTools, UnrecordedCallError, server_tools_in

MAX_AT_ONCE = 32
_EXTENSION_HEADING = "From the extension "


@dataclass(frozen=True)
class Question:
    case: Case
    expected_tokens: int
    known_calls: Sequence[CaseCall]
    """The calls from which the servers' tools are described."""
    instructions: str | None = None
    prompt: str | None = None
    """This and `instructions` are sent in place of what the files say today."""


class QuestionPool:
    """Asks several questions at once, but only as many as what is left of `daily_tokens` should cover."""

    def __init__(self) -> None:
        self._under_way: list[int] = []
        self._changed = asyncio.Condition()

    async def ask(self, template: RunContext, question: Question) -> Ending:
        tokens = question.expected_tokens
        async with self._changed:
            await self._changed.wait_for(lambda: self._has_room(template, tokens))
            self._under_way.append(tokens)
        try:
            return await _ask(template, question)
        finally:
            async with self._changed:
                self._under_way.remove(tokens)
                self._changed.notify_all()

    def _has_room(self, run: RunContext, tokens: int) -> bool:
        if not self._under_way:
            return True
        left = daily_tokens_left(run)
        return len(self._under_way) < MAX_AT_ONCE and (left is None or sum(self._under_way) + tokens <= left)


def input_of(case: Case, spec: Routine) -> PreResult:
    exit_code = case.pre_exit
    if exit_code is None:
        exit_code = int(spec.call == "fails")
    if case.pre_output is None and case.pre_exit is None and case.changes is None:
        return PreResult(exit_code=exit_code)
    output = (case.pre_output or "").strip()
    broken = None
    if gate.is_broken(spec.call, exit_code, has_stderr=False):
        broken = f"`pre` exited with code {exit_code}."
    changes = None
    # A prompt that does not ask for the changes gets them only beside an output that is too long to be given whole.
    if spec.uses_changes or len(output.encode()) > MAX_OUTPUT_BYTES // 2:
        changes = case.changes
    digest = hashlib.sha256(output.encode()).hexdigest()
    return PreResult(output, exit_code, bool(output or changes), digest, broken, changes=changes)


async def _ask(template: RunContext, question: Question) -> Ending:
    run, tools = _run_for(template, question)
    spec, case = run.spec, question.case
    prompt = cast(ModelAction, load_action(spec.action)).prompt_for(spec)
    try:
        async with run.time_limit(spec.timeout):
            result = await agent.run_agent(run, prompt, input_of(case, spec), case.data)
    except UnrecordedCallError as error:
        return new_ending(run, Verdict.UNRECORDED_CALL, str(error))
    except TimeoutError:
        return new_ending(run, Verdict.FAILED, run.describe_timeout())
    if tools.unknown_server_call:
        return new_ending(run, Verdict.UNRECORDED_CALL, tools.unknown_server_call)
    ending = ending_from(run, result, tools.proposals)
    if ending.verdict is Verdict.QUIET and ACTIONS[spec.action].gathers_parked:
        return new_ending(run, Verdict.NOTICE, case.data or "")
    return ending


def _run_for(template: RunContext, question: Question) -> tuple[RunContext, RecordedTools]:
    spec, case = template.spec, question.case
    zone = template.config.zone_for(spec.timezone)
    sections = [
        data_section(heading, text)
        for heading, text in case.context.items()
        if spec.memory or heading.startswith(_EXTENSION_HEADING)
    ]
    grants = spec.tools.servers
    if grants is not None:
        grants += spec.tools.ask
    tools = RecordedTools(
        context=join_paragraphs(*sections),
        calls=list(case.calls),
        server_tools=server_tools_in(question.known_calls, grants),
        asked=spec.tools.ask,
        instructions=question.instructions,
        prompt=question.prompt,
    )
    asked_commands = tuple(name for name in spec.tools.ask if name in spec.tools.commands)
    without_servers = spec.tools.model_copy(update={"servers": (), "extensions": (), "ask": asked_commands})
    # A fallback's answer would be taken for that of the model under trial.
    models = {name: model.model_copy(update={"fallback": None}) for name, model in template.config.models.items()}
    run = replace(
        template,
        config=template.config.model_copy(update={"models": models}),
        spec=spec.model_copy(update={"tools": without_servers}),
        routine=template.routine._replace(last_success=_timestamp(case.last_success, zone)),
        started=_timestamp(case.at, zone) or template.started,
        trial=tools,
    )
    return run, tools


def _timestamp(text: str | None, zone: tzinfo) -> float | None:
    if text is None:
        return None
    moment = datetime.fromisoformat(text)
    return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
