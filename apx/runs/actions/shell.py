"""`action: shell`: run the routine's command, with no model and no notice."""

from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs.commands import run_command
from apx.runs.context import RunContext
from apx.runs.gate import describe_command_failure
from apx.runs.results import PreResult, Result, failed


async def perform(run: RunContext, pre: PreResult) -> Result:
    assert run.spec.command
    finished = await run_command(run, run.spec.command, run.spec.timeout, pre.variables, step=StepKind.COMMAND)
    stdout = finished.stdout.text().strip()
    stderr = finished.stderr.text().strip()
    output = "\n".join(part for part in (stdout, stderr) if part)
    if finished.exit_code != 0:
        return failed(describe_command_failure(finished, run.redact), output)
    return Result(Outcome.RAN, output)


async def preview(run: RunContext, pre: PreResult) -> dict[str, str]:
    return {"command": run.spec.command or ""}
