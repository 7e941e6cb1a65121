"""Putting a question to a run's agent. The actions `agent`, `watch` and `team` all come through here."""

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
    """`data` is more outside data, which follows the prompt."""
    try:
        briefing = await brief(run)
        answer, blindness = await _converse(run, briefing, prompt, pre, data)
    except spending.OutOfTokensError as error:
        # One alert speaks for every routine that the limit stops.
        return Result(Outcome.FAILED, error=str(error), alerts=False)
    except ApxError as error:
        return failed(run.mask(str(error)))
    except OSError as error:
        return failed(run.mask(f"The agent could not be started: {error}"))
    notice = to_tell(answer)
    if notice is None and (blindness := f"`pre` was broken. {pre.broken}" if pre.broken else blindness):
        return failed(f"The agent answered SKIP, but it could not see: {blindness}")
    notes = briefing.desk.notes
    keep_notes = None if notes is None else partial(memory.keep, run.workspace.ledger, run.routine.key, notes)
    if notice is None:
        return Result(Outcome.RAN, NOTHING_TO_SAY, on_record=keep_notes)
    return Result(Outcome.NOTIFIED, notice, markdown=True, on_record=keep_notes)


async def preview(run: Run, prompt: str, pre: Pre, data: str | None = None) -> dict[str, str]:
    """What the model would be sent. No server is started, so a server's tools are not listed one by one."""
    briefing = await brief(run)
    try:
        label = _model_for(run, briefing)
        model = f"{label} ({run.config.models[label].provider}: {run.config.models[label].name})"
    except ApxError:
        model = "none"
    servers = [f"{choice.source.name}.{pattern}" for choice in briefing.choices for pattern in choice.patterns]
    shown = {
        "agent": briefing.desk.agent.slug,
        "model": model,
        "tools": ", ".join([*by_name(tools.granted(briefing.desk)), *servers]),
        "instructions": briefing.instructions,
        "prompt": await _whole_prompt(run, briefing, prompt, pre, data),
        "missing": "\n".join([*readiness.missing(run.workspace, run.project, run.spec), *briefing.desk.shelf.problems]),
    }
    return {heading: run.mask(text) for heading, text in shown.items() if text}


async def _converse(run: Run, briefing: Briefing, prompt: str, pre: Pre, data: str | None) -> tuple[str, str | None]:
    """The answer, and why the agent could see nothing with its tools, if it tried and could not."""
    asker = Asker(run, _model_for(run, briefing))
    spending.require_allowance(run)
    for problem in briefing.desk.shelf.problems:
        run.step(StepKind.NOTE, problem)
    with run.hosts.worker.line() as line:
        briefing.desk.line = line
        line.tell(Prepare(asker.endpoint.provider))
        async with visiting(line, run.mark) as visit:
            server_tools, left_out = await start_servers(run, visit, briefing.choices)
            absent = prompts.headed("These tool servers did not start, so you lack their tools:", ", ".join(left_out))
            conversation = Conversation(
                run,
                line,
                asker,
                instructions=prompts.paragraphs(briefing.instructions, absent),
                prompt=await _whole_prompt(run, briefing, prompt, pre, data),
                tools=by_name([*tools.granted(briefing.desk), *server_tools]),
            )
            answer = await conversation.answer()
    if conversation.failures and not conversation.successes:
        return answer, f"every tool call was refused or failed. {one_line(conversation.failures[-1], 300)}"
    return answer, None


def _model_for(run: Run, briefing: Briefing) -> str:
    return endpoints.chosen(run.config, run.spec.model or briefing.desk.agent.model)


async def _whole_prompt(run: Run, briefing: Briefing, prompt: str, pre: Pre, data: str | None) -> str:
    text = prompts.filled(prompt, pre.output if pre.happened else None, run.last_success)
    added = await run.hosts.plugins.context(
        run.project, thread=run.id, agent=briefing.desk.agent.slug, text=run.mask(text)
    )
    return prompts.paragraphs(
        text,
        _how_pre_ended(pre),
        prompts.data("The data:", data),
        *(prompts.data(f"From the extension {extension}:", context) for extension, context in added),
        recalled(run),
    )


def _how_pre_ended(pre: Pre) -> str:
    if pre.exit_code == 0:
        return ""
    ending = "timed out" if pre.exit_code is None else f"ended with exit code {pre.exit_code}"
    return f"The routine's command {ending}{', so its output may be incomplete' if pre.broken else ''}."
