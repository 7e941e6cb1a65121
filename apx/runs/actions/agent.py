"""`action: agent`: the agent answers the prompt. `watch` and `team` run their agent through here too."""

import contextlib
import time
from collections.abc import AsyncIterator
from functools import partial

from apx.agents import preflight, tools
from apx.agents.chat import CHAT_RULE, Chat
from apx.agents.endings import parse_answer
from apx.agents.llm import endpoints
from apx.agents.llm.client import ModelClient
from apx.agents.llm.tokens import OutOfTokensError, check_daily_tokens, has_tokens_left
from apx.agents.loop import AgentLoop
from apx.agents.mcp.servers import ServerGrant
from apx.agents.prepare import PreparedAgent, memory_section, prepare
from apx.agents.prompt import DATA_HEADING, data_section, join_paragraphs, render_prompt, section
from apx.agents.proposals import propose_commands, propose_server_tools
from apx.agents.toolbox import Toolbox
from apx.agents.tools.tool import Tool, index_by_name
from apx.agents.worker.client import WorkerConnection
from apx.agents.worker.protocol import PreloadModel
from apx.errors import ApxError
from apx.ledger import conditions, memory
from apx.ledger.conditions import ConditionKind
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs.commands import undo_code_edits
from apx.runs.context import RunContext
from apx.runs.results import NOTHING_TO_SAY, PreResult, Result, failed
from apx.spec.routine import Routine
from apx.system.text import one_line


def prompt_for(spec: Routine) -> str:
    return str(spec.prompt)


async def perform(run: RunContext, pre: PreResult) -> Result:
    return await run_agent(run, prompt_for(run.spec), pre)


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    return await preview_agent(run, prompt_for(run.spec), pre)


async def run_agent(
    run: RunContext, prompt: str, pre: PreResult, data: str | None = None, *, chat: Chat | None = None
) -> Result:
    """Run the agent on the prompt, and turn its answer into a result. `data` is untrusted text to append.

    With `chat`, the agent goes on with that, and the prompt is not used.
    """
    try:
        if not run.trial:
            await undo_code_edits(run)
        prepared = await prepare(run)
        answer, tool_failure = await _run_agent_loop(run, prepared, prompt, pre, data, chat)
    except OutOfTokensError as error:
        # A single alert covers every routine that the limit stops.
        return Result(Outcome.FAILED, error=str(error), alerts=False, can_retry=False)
    except ApxError as error:
        return Result(Outcome.FAILED, error=str(error), can_retry=has_tokens_left(run))
    except OSError as error:
        return failed(f"The agent could not be started: {error}")
    notice = parse_answer(answer)
    if notice is None:
        if pre.broken:
            return failed(f"The agent answered SKIP, but it could not see: `pre` was broken. {pre.broken}")
        if tool_failure:
            return failed(f"The agent answered SKIP, but it could not see: {tool_failure}")
    notes = prepared.context.notes
    keep_notes = None
    if notes is not None:
        keep_notes = partial(memory.save_notes, run.workspace.ledger, run.routine.key, notes)
    if notice is None:
        return Result(Outcome.RAN, NOTHING_TO_SAY, on_record=keep_notes)
    return Result(Outcome.NOTIFIED, notice, markdown=True, on_record=keep_notes)


async def preview_agent(run: RunContext, prompt: str, pre: PreResult, data: str | None = None) -> dict[str, str]:
    """Show what the model would be sent. No server is started, so a server's tools are not listed one by one."""
    prepared = await prepare(run)
    try:
        label = _model_for(run, prepared)
        model = f"{label} ({run.config.models[label].provider}: {run.config.models[label].name})"
    except ApxError:
        model = "none"
    servers = [
        f"{choice.definition.name}.{pattern}" for choice in prepared.server_grants for pattern in choice.patterns
    ]
    shown = {
        "agent": prepared.context.agent.slug,
        "model": model,
        "tools": ", ".join([*index_by_name(tools.granted_tools(prepared.context)), *servers]),
        "instructions": prepared.instructions,
        "prompt": await _build_prompt(run, prepared, prompt, pre, data),
        "missing": "\n".join(
            [
                *preflight.missing_requirements(run.workspace, run.project, run.spec),
                *prepared.context.skill_set.problems,
            ]
        ),
    }
    return {heading: text for heading, text in shown.items() if text}


async def _run_agent_loop(
    run: RunContext, prepared: PreparedAgent, prompt: str, pre: PreResult, data: str | None, chat: Chat | None
) -> tuple[str, str | None]:
    """Return the agent's answer and, if it called tools and none of the calls worked, the reason."""
    label = _model_for(run, prepared)
    check_daily_tokens(run)
    _report_skill_problems(run, prepared.context.skill_set.problems)
    with run.processes.worker.connection() as connection:
        client = ModelClient(run, connection, label)
        prepared.context.connection = connection
        connection.request_nowait(PreloadModel(client.endpoint))
        async with _running_servers(run, connection, prepared.server_grants) as (server_tools, failed_servers):
            absent = section("These tool servers did not start, so you lack their tools:", ", ".join(failed_servers))
            toolbox = Toolbox(
                run,
                propose_commands(run, tools.granted_tools(prepared.context)),
                propose_server_tools(run, prepared.server_grants, server_tools),
            )
            conversation = AgentLoop(
                run,
                client,
                toolbox,
                instructions=join_paragraphs(prepared.instructions, absent, CHAT_RULE if chat else ""),
                prompt=chat.prompt if chat else await _build_prompt(run, prepared, prompt, pre, data),
                history=chat.history if chat else (),
            )
            if run.trial:
                run.trial.adapt(conversation)
            answer = await conversation.answer()
    if toolbox.total_failure:
        return answer, f"every tool call was refused or failed. {one_line(toolbox.total_failure, 300)}"
    return answer, None


def _report_skill_problems(run: RunContext, problems: list[str]) -> None:
    """Note the skills that the agent lacks, and alert once: its answers may be wrong without them."""
    for problem in problems:
        run.add_step(StepKind.NOTE, problem)
    if run.trial:
        return
    ledger = run.workspace.ledger
    if problems:
        text = f"{run.routine.address} runs without a skill. {problems[0]}"
        conditions.record(ledger, ConditionKind.SKILL, run.routine.key, text=text, alert_at=time.time())
    elif conditions.text_of(ledger, ConditionKind.SKILL, run.routine.key):
        conditions.clear(ledger, ConditionKind.SKILL, run.routine.key)


@contextlib.asynccontextmanager
async def _running_servers(
    run: RunContext, connection: WorkerConnection, server_grants: list[ServerGrant]
) -> AsyncIterator[tuple[list[Tool], list[str]]]:
    """Yield the granted servers' tools, and the names of those that failed. With none, no sandbox code is loaded."""
    if not server_grants:
        yield [], []
        return
    from apx.agents.mcp.sandboxes import RunSandboxes
    from apx.agents.mcp.session import open_session, start_servers

    grants = run.spec.tools
    if run.trial:
        # Its servers are started only to list their tools.
        grants = grants.model_copy(update={"write": ()})
        await undo_code_edits(run)
    sandboxes = RunSandboxes(run.workspace, run.project, grants, run.id)
    async with open_session(connection, run.tag, sandboxes) as session:
        yield await start_servers(run, session, server_grants)


def _model_for(run: RunContext, prepared: PreparedAgent) -> str:
    return endpoints.resolve_model_name(run.config, run.spec.model or prepared.context.agent.model)


async def _build_prompt(run: RunContext, prepared: PreparedAgent, prompt: str, pre: PreResult, data: str | None) -> str:
    pre_output = pre.output if pre.happened else None
    text = render_prompt(prompt, pre_output, run.last_success, pre.changes, only_changes=run.spec.uses_changes)
    context = await _gather_context(run, prepared, text)
    return join_paragraphs(text, _describe_pre_exit(pre), data_section(DATA_HEADING, data), context)


async def _gather_context(run: RunContext, prepared: PreparedAgent, text: str) -> str:
    if run.trial and run.trial.context is not None:
        return run.trial.context
    added = await run.processes.plugins.context(
        run.project, thread=run.id, agent=prepared.context.agent.slug, text=run.redact(text)
    )
    return join_paragraphs(
        *(data_section(f"From the extension {extension}:", context) for extension, context in added),
        memory_section(run),
    )


def _describe_pre_exit(pre: PreResult) -> str:
    if pre.exit_code == 0:
        return ""
    ending = "timed out" if pre.exit_code is None else f"ended with exit code {pre.exit_code}"
    if pre.broken:
        return f"The routine's command {ending}, so its output may be incomplete."
    return f"The routine's command {ending}."


def with_owner_guidance(prompt: str, spec: Routine) -> str:
    """Append the routine's own prompt, if it has one, to a built-in prompt."""
    if not spec.prompt:
        return prompt
    return f"{prompt}\n\nThe owner's guidance:\n{spec.prompt}"
