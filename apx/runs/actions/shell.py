"""`action: shell`: run the routine's command, with no model and no notice."""

from apx.ledger.runs import Outcome
from apx.runs.context import Run
from apx.runs.gate import failure
from apx.runs.results import Pre, Result, failed


async def perform(run: Run, pre: Pre) -> Result:
    assert run.spec.command
    finished = await run.command(run.spec.command, run.spec.timeout, pre.variables)
    stdout = finished.stdout.text(run.mask).strip()
    stderr = finished.stderr.text(run.mask).strip()
    output = "\n".join(part for part in (stdout, stderr) if part)
    if finished.exit_code != 0:
        return failed(failure("The command", finished.exit_code, stderr), output)
    return Result(Outcome.RAN, output)


async def preview(run: Run, pre: Pre) -> dict[str, str]:
    return {"command": run.spec.command or ""}
