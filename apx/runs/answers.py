"""The run that an owner's answer gets: a reply goes on with a chat, and a press runs a command or an approved call."""

import asyncio
import json
import time
from dataclasses import replace

from apx.agents.checkouts import require_trusted_checkouts
from apx.errors import ApxError
from apx.ledger import answers, buttons, notices
from apx.ledger.answers import CHAT_ROUTINE, Answer
from apx.ledger.buttons import ProposedCall, StoredButton
from apx.ledger.notices import Kind
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.notices.buttons import why_lapsed
from apx.notices.inbox import NewNotice
from apx.runs.attachments import take_snapshot, with_attachments
from apx.runs.commands import MAX_VARIABLE_BYTES, run_command
from apx.runs.context import RunContext
from apx.runs.gate import describe_command_failure
from apx.runs.results import PreResult, Result, excerpt, failed
from apx.runs.run_notices import record_proposals
from apx.spec.actions import ACTIONS
from apx.trust.checkout import require_trusted


async def perform(run: RunContext) -> Result:
    """Carry out the answer that this run was claimed for. Nothing is tried twice, and `pre` and `post` do not run."""
    answer = answers.of_run(run.workspace.ledger, run.id)
    assert answer
    try:
        require_trusted(run.workspace, run.project)
        if answer.button_id:
            return await _press(run, buttons.get(run.workspace.ledger, answer.button_id))
        async with run.time_limit(run.spec.timeout):
            return await _reply(run, answer)
    except TimeoutError:
        return failed(run.describe_timeout())
    except ApxError as error:
        return failed(str(error))


async def _reply(run: RunContext, answer: Answer) -> Result:
    from apx.agents.chat import load_chat
    from apx.runs.actions.agent import run_agent

    routine = run.routine
    if routine.id != CHAT_ROUTINE and (routine.removed or not ACTIONS[routine.action].uses_model):
        raise ApxError(f"{routine.address} has been removed, or has no agent any more.")
    require_trusted_checkouts(run.workspace, run.project, routine)
    run.add_step(StepKind.NOTE, f"The owner wrote: {answer.text or '(only forwarded or quoted text)'}")
    before = await take_snapshot(run)
    result = await run_agent(run, "", PreResult(), chat=load_chat(run, answer))
    if result.outcome is Outcome.RAN:
        result = replace(result, outcome=Outcome.NOTIFIED, output="(The agent had nothing to add.)")
    result = await with_attachments(run, before, result)
    like = NewNotice("", Kind.REQUESTED, routine.key, run.id, answer.channel)
    return result.also_record(lambda: record_proposals(run, like, time.time()))


async def _press(run: RunContext, button: StoredButton) -> Result:
    run.add_step(StepKind.NOTE, f"The owner pressed {button.label} on notice {button.notice_id}.")
    call = button.call
    if call and call.server:
        return Result(Outcome.NOTIFIED, excerpt(await _call_server(run, button, call)))
    _require_current(run, button)
    if call:
        command = run.spec.tools.commands[call.tool]
        variables = {"APX_INPUT": json.loads(call.arguments)["input"]}
    else:
        notice = notices.get(run.workspace.ledger, button.notice_id)
        assert notice
        if len(notice.text.encode()) > MAX_VARIABLE_BYTES:
            raise ApxError(f"Nothing was run: $APX_NOTICE holds {MAX_VARIABLE_BYTES // 1024} KiB, and this is longer.")
        command = run.spec.buttons[button.label]
        variables = {"APX_NOTICE": notice.text}
    finished = await run_command(run, command, run.spec.timeout, variables, step=StepKind.COMMAND)
    output = finished.stdout.text().strip()
    if finished.exit_code != 0:
        return failed(describe_command_failure(finished, run.redact), output)
    return Result(Outcome.NOTIFIED, excerpt(output))


async def _call_server(run: RunContext, button: StoredButton, call: ProposedCall) -> str:
    from apx.agents.mcp import servers
    from apx.agents.mcp.sandboxes import RunSandboxes
    from apx.agents.mcp.session import open_session, start_servers
    from apx.extensions.resources import for_run

    resources = await run.workspace.in_thread(lambda workspace: for_run(workspace, run.project))
    definitions = servers.server_definitions(run.workspace, run.project, resources)
    _require_current(run, button)
    grants = servers.resolve_grants(definitions, [call.entry])
    with run.processes.worker.connection() as connection:
        sandboxes = RunSandboxes(run.workspace, run.project, run.spec.tools, run.id)
        async with open_session(connection, run.tag, sandboxes) as session:
            tools, _ = await start_servers(run, session, grants)
            by_name = {tool.definition.name: tool for tool in tools}
            tool = by_name.get(f"{call.server}{servers.TOOL_SEPARATOR}{call.tool}")
            if tool is None:
                raise ApxError(f"The server no longer has `{call.name}`.")
            run.add_step(StepKind.CALL, call.arguments, call.name)
            try:
                result = await asyncio.wait_for(tool.call(json.loads(call.arguments)), run.spec.timeout)
            except (ApxError, TimeoutError) as error:
                reason = str(error) or "The server did not answer in time."
                raise ApxError(f"{reason} The call was sent and may have had an effect: please check.") from None
    run.add_step(StepKind.RESULT, result, call.name)
    return result


def _require_current(run: RunContext, button: StoredButton) -> None:
    """Refuse a button that has lapsed while its run waited to start."""
    reason = why_lapsed(run.workspace, button, run.routine, time.time())
    if reason:
        raise ApxError(f"Nothing was run: {reason}.")
