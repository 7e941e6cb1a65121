"""`apx routines run`, with and without `--dry-run`. Both functions return whether the run succeeded."""

import sys
import textwrap
from pathlib import Path

from apx.cli.output import Styled, echo, echo_err, echo_json
from apx.cli.views import runs
from apx.cli.views.steps import step_pieces
from apx.errors import UsageError
from apx.ledger.runs import Outcome
from apx.ledger.steps import MORE_OUTPUT, Step, StepKind
from apx.reconcile import edit_routines
from apx.scheduler import dry_run, manual
from apx.system.output import clip
from apx.workspace import Workspace

# Steps are clipped while a run is in progress; `apx runs show` prints them whole.
_MAX_STEP_PREVIEW = 1000


async def show_run(workspace: Workspace, address: str, as_json: bool, retry_of: int | None = None) -> bool:
    if dry_run.is_file_name(address):
        raise UsageError("Only an applied routine can run: give its id. To try a file as it is, add --dry-run.")
    routine = workspace.routine(address)
    if retry_of:
        manual.kept_request(workspace, retry_of)
    if edit_routines.has_pending_edits(workspace, routine):
        warning = f"{routine.file} is invalid, or has edits that are not applied. This runs it as it was last applied."
        echo_err(Styled(warning, "yellow"))
    echo_err(f"Running {routine.address}…")
    printer = StepPrinter()
    run = workspace.run(await manual.run_now(workspace, routine, printer.show, retry_of))
    delivery = runs.deliveries(workspace, [run]).get(run.id)
    if as_json:
        echo_json(runs.run_as_json(run, workspace.zone, delivery))
    else:
        if run.output and not (printer.showed_command_output and sys.stdout.isatty()):
            echo(run.output)
        echo(*runs.summary_pieces(run, delivery))
        if run.error and run.outcome != Outcome.CANCELLED:
            echo_err(run.error)
    return not run.error


async def show_dry_run(workspace: Workspace, address: str, as_json: bool) -> bool:
    if dry_run.is_file_name(address):
        project, routine = dry_run.from_file(workspace, Path(address))
    else:
        routine = workspace.routine(address)
        project = workspace.project(routine.project)
    sections, succeeded = await dry_run.dry_run(workspace, project, routine)
    if as_json:
        echo_json(sections)
    else:
        for heading, text in sections.items():
            label = Styled(f"{heading.capitalize()}:", "bold")
            if "\n" in text:
                echo(label, "\n", textwrap.indent(text, "    "))
            else:
                echo(label, " ", text)
        echo("This was a dry run: nothing was recorded or sent.")
    return succeeded


class StepPrinter:
    """Prints a run's steps to stderr as they happen."""

    def __init__(self) -> None:
        self._last_kind = ""
        self.showed_command_output = False

    def show(self, step: Step) -> None:
        if step.kind == MORE_OUTPUT:
            self.showed_command_output |= self._last_kind == StepKind.COMMAND
            echo_err(*step_pieces(step))
            return
        self._last_kind = step.kind
        if step.kind == StepKind.COMMAND:
            # What a quick command printed is the run's result, which follows.
            echo_err(*step_pieces(step._replace(text="")))
        elif step.kind not in (StepKind.INPUT, StepKind.INSTRUCTIONS, StepKind.ANSWER):
            echo_err(*step_pieces(step._replace(text=clip(step.text, _MAX_STEP_PREVIEW))))
