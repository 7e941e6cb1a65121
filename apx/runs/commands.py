"""Running one of the owner's commands for a run, in the environment that the run gives it."""

import time
from collections.abc import Mapping
from functools import partial
from typing import TYPE_CHECKING

from apx.errors import ApxError
from apx.ledger import runs
from apx.ledger.steps import StepKind
from apx.reconcile.remote import updates
from apx.runs.live_output import LiveStep
from apx.system import process, scripts
from apx.system.orphans import RUN_TAG
from apx.system.output import MAX_OUTPUT_BYTES, BoundedBuffer, clip
from apx.system.process import Rule
from apx.trust.checkout import require_trusted
from apx.trust.scripts import describe_changed

if TYPE_CHECKING:
    from apx.runs.context import RunContext

# Linux refuses a single variable of 128 KiB.
MAX_VARIABLE_BYTES = 120 * 1024


async def run_command(
    run: "RunContext",
    command: str,
    timeout: float,
    variables: Mapping[str, str] | None = None,
    *,
    step: StepKind | None = None,
    rule: Rule = Rule.ANY_FAILURE,
    stdin: bytes | None = None,
    stdout_limit: int = MAX_OUTPUT_BYTES,
) -> process.CommandResult:
    """Run one of the owner's commands, unless a script that it names has changed since it was applied.

    With `step`, the command and its output go in the transcript as it runs. Stdout is whole up to `stdout_limit` bytes.
    """
    folder = run.project.folder
    await _require_approved(run, command)
    env = _environment(run)
    for name, value in (variables or {}).items():
        env[name] = clip(value, MAX_VARIABLE_BYTES)
    output = BoundedBuffer(run.redact, stdout_limit), BoundedBuffer(run.redact)
    live_step = None
    if step:
        live_step = LiveStep(run, step, command, output)
    try:
        return await process.run_command(
            command,
            folder=folder,
            env=env,
            timeout=timeout,
            output=output,
            rule=rule,
            stdin=stdin,
            started=partial(_record_process, run),
        )
    except OSError as error:
        raise ApxError(f"The command could not start in {folder}: {error.strerror}.") from error
    finally:
        if live_step:
            await live_step.finish()


async def _require_approved(run: "RunContext", command: str) -> None:
    """Refuse a command whose checkout or scripts have changed, as they may have since the run started."""
    require_trusted(run.workspace, run.project)
    await undo_code_edits(run)
    changed = scripts.unapproved_scripts(run.project.folder, scripts.for_command(run.routine.scripts, command))
    if changed:
        raise ApxError(describe_changed(run.project, changed))


async def undo_code_edits(run: "RunContext") -> None:
    """Put back any code that other runs have edited in a followed project, before this one uses it."""
    if updates.may_have_edits(run.workspace, run.project, run.id):
        await run.workspace.in_thread(lambda workspace: updates.undo_code_edits(workspace, run.project))


def _environment(run: "RunContext") -> dict[str, str]:
    return {
        **run.inherited_env,
        "APX_HOME": str(run.workspace.home.root),
        **{name: run.workspace.secrets.resolve(value) for name, value in run.spec.env.items()},
        "APX_PROJECT": run.project.name,
        "APX_ROUTINE": run.routine.id,
        "APX_RUN": str(run.id),
        "APX_SLOT": run.format_time(run.slot),
        "APX_LAST_SUCCESS": run.last_success,
        RUN_TAG: run.tag,
    }


def _record_process(run: "RunContext", process_id: int) -> None:
    run.batcher.write_best_effort(partial(runs.record_process, run.workspace.ledger, run.id, process_id, time.time()))
