"""`apx routines run`, with and without `--dry-run`. Both functions return whether the run succeeded."""

import textwrap
from pathlib import Path

from apx.cli import run_views
from apx.cli.output import Styled, complain, say, say_json
from apx.errors import UsageError
from apx.ledger.steps import Step, StepKind
from apx.reconcile import edits
from apx.runs import dry_run, on_request
from apx.system.output import clip
from apx.workspace import Workspace

# Steps are clipped while a run is in progress; `apx runs show` prints them whole.
_MAX_STEP_PREVIEW = 1000


async def show_run(workspace: Workspace, address: str, as_json: bool) -> bool:
    if _is_file(address):
        raise UsageError("Only an applied routine can run: give its id. To try a file as it is, add --dry-run.")
    routine = workspace.routine(address)
    if edits.has_pending_edits(workspace, routine):
        complain(
            Styled(f"{routine.file} has edits that are not applied. This runs it as it was last applied.", "yellow")
        )
    complain(f"Running {routine.address}…")
    run = workspace.run(await on_request.run_now(workspace, routine, _show_step))
    delivery = run_views.deliveries(workspace, [run]).get(run.id)
    if as_json:
        say_json(run_views.as_json(run, workspace.zone, delivery))
    else:
        if run.output:
            say(run.output)
        say(*run_views.verdict(run, delivery))
        if run.error:
            complain(run.error)
    return not run.error


async def show_dry_run(workspace: Workspace, address: str, as_json: bool) -> bool:
    if _is_file(address):
        project, routine = dry_run.from_file(workspace, Path(address))
    else:
        routine = workspace.routine(address)
        project = workspace.project(routine.project)
    sections, succeeded = await dry_run.dry_run(workspace, project, routine)
    if as_json:
        say_json(sections)
    else:
        for heading, text in sections.items():
            label = Styled(f"{heading.capitalize()}:", "bold")
            if "\n" in text:
                say(label, "\n", textwrap.indent(text, "    "))
            else:
                say(label, " ", text)
        say("This was a dry run: nothing was recorded or sent.")
    return succeeded


def _is_file(address: str) -> bool:
    return address.lower().endswith((".yaml", ".yml", ".json"))


def _show_step(step: Step) -> None:
    if step.kind not in (StepKind.INSTRUCTIONS, StepKind.ANSWER):
        complain(*run_views.step_pieces(step._replace(text=clip(step.text, _MAX_STEP_PREVIEW))))
