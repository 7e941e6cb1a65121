"""Running a routine's agent on a prompt. The actions `agent`, `watch` and `team` all come through here."""

from functools import partial

from apx.agents import endpoints, prompts, readiness, spending, tools
from apx.agents.answers import to_tell
from apx.agents.asking import Asker
from apx.agents.briefing import Briefing, brief, recalled
from apx.agents.conversation import Conversation
from apx.agents.equipping import start_servers
from apx.agents.protocol import Prepare
from apx.agents.tool import by_name
from apx.agents.visit import visiting
from apx.errors import ApxError
from apx.ledger import memory
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs.context import Run
from apx.runs.results import NOTHING_TO_SAY, Pre, Result, failed
from apx.system.text import one_line


async def consult(run: Run, prompt: str, pre: Pre, data: str | None = None) -> Result:
    """Run the agent on the prompt, and turn its answer into a result. `data` is untrusted text to append."""
    try:
        prepared = await brief(run)
        answer, tool_failure = await _run_agent_loop(run, prepared, prompt, pre, data)
    except spending.OutOfTokensError as error:
        # A single alert covers every routine that the limit stops.
        return Result(Outcome.FAILED, error=str(error), alerts=False)
    except ApxError as error:
        return failed(run.mask(str(error)))
    except OSError as error:
        return failed(run.mask(f"The agent could not be started: {error}"))
    notice = to_tell(answer)
    if notice is None:
        if pre.broken:
            return failed(f"The agent answered SKIP, but it could not see: `pre` was broken. {pre.broken}")
        if tool_failure:
            return failed(f"The agent answered SKIP, but it could not see: {tool_failure}")
    notes = prepared.desk.notes
    keep_notes = None
    if notes is not None:
        keep_notes = partial(memory.keep, run.workspace.ledger, run.routine.key, notes)
    if notice is None:
        return Result(Outcome.RAN, NOTHING_TO_SAY, on_record=keep_notes)
    return Result(Outcome.NOTIFIED, notice, markdown=True, on_record=keep_notes)


async def preview(run: Run, prompt: str, pre: Pre, data: str | None = None) -> dict[str, str]:
    """Show what the model would be sent. No server is started, so a server's tools are not listed one by one."""
    prepared = await brief(run)
    try:
        label = _model_for(run, prepared)
        model = f"{label} ({run.config.models[label].provider}: {run.config.models[label].name})"
    except ApxError:
        model = "none"
    servers = [f"{choice.source.name}.{pattern}" for choice in prepared.choices for pattern in choice.patterns]
    shown = {
        "agent": prepared.desk.agent.slug,
        "model": model,
        "tools": ", ".join([*by_name(tools.granted(prepared.desk)), *servers]),
        "instructions": prepared.instructions,
        "prompt": await _build_prompt(run, prepared, prompt, pre, data),
        "missing": "\n".join([*readiness.missing(run.workspace, run.project, run.spec), *prepared.desk.shelf.problems]),
    }
    return {heading: run.mask(text) for heading, text in shown.items() if text}


async def _run_agent_loop(
    run: Run, prepared: Briefing, prompt: str, pre: Pre, data: str | None
) -> tuple[str, str | None]:
    """Return the agent's answer and, if it called tools and none of the calls worked, the reason."""
    client = Asker(run, _model_for(run, prepared))
    spending.require_allowance(run)
    for problem in prepared.desk.shelf.problems:
        run.step(StepKind.NOTE, problem)
    with run.hosts.worker.line() as line:
        prepared.desk.line = line
        line.tell(Prepare(client.endpoint.provider))
        async with visiting(line, run.mark) as visit:
            server_tools, failed_servers = await start_servers(run, visit, prepared.choices)
            absent = prompts.headed(
                "These tool servers did not start, so you lack their tools:", ", ".join(failed_servers)
            )
            conversation = Conversation(
                run,
                line,
                client,
                instructions=prompts.paragraphs(prepared.instructions, absent),
                prompt=await _build_prompt(run, prepared, prompt, pre, data),
                tools=by_name([*tools.granted(prepared.desk), *server_tools]),
            )
            answer = await conversation.answer()
    if conversation.failures and not conversation.successes:
        return answer, f"every tool call was refused or failed. {one_line(conversation.failures[-1], 300)}"
    return answer, None


def _model_for(run: Run, prepared: Briefing) -> str:
    return endpoints.chosen(run.config, run.spec.model or prepared.desk.agent.model)


async def _build_prompt(run: Run, prepared: Briefing, prompt: str, pre: Pre, data: str | None) -> str:
    pre_output = pre.output if pre.happened else None
    text = prompts.filled(prompt, pre_output, run.last_success)
    added = await run.hosts.plugins.context(
        run.project, thread=run.id, agent=prepared.desk.agent.slug, text=run.mask(text)
    )
    return prompts.paragraphs(
        text,
        _describe_pre_exit(pre),
        prompts.data("The data:", data),
        *(prompts.data(f"From the extension {extension}:", context) for extension, context in added),
        recalled(run),
    )


def _describe_pre_exit(pre: Pre) -> str:
    if pre.exit_code == 0:
        return ""
    ending = "timed out" if pre.exit_code is None else f"ended with exit code {pre.exit_code}"
    if pre.broken:
        return f"The routine's command {ending}, so its output may be incomplete."
    return f"The routine's command {ending}."
