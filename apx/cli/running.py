"""`apx routines run`, with and without `--dry-run`. Each says whether the run worked."""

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

# Progress is a glimpse; `apx runs show` has each step whole.
_GLIMPSE = 1000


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
        say(f"{run.output}\n" if run.output else "", *run_views.verdict(run, delivery))
        if run.error:
            complain(run.error)
    return not run.error


async def show_dry_run(workspace: Workspace, address: str, as_json: bool) -> bool:
    if _is_file(address):
        project, routine = dry_run.from_file(workspace, Path(address))
    else:
        routine = workspace.routine(address)
        project = workspace.project(routine.project)
    sections, worked = await dry_run.dry_run(workspace, project, routine)
    if as_json:
        say_json(sections)
    else:
        for heading, text in sections.items():
            say(
                Styled(f"{heading.capitalize()}:", "bold"),
                f"\n{textwrap.indent(text, '    ')}" if "\n" in text else f" {text}",
            )
        say("This was a dry run: nothing was recorded or sent.")
    return worked


def _is_file(address: str) -> bool:
    return address.lower().endswith((".yaml", ".yml", ".json"))


def _show_step(step: Step) -> None:
    if step.kind not in (StepKind.INSTRUCTIONS, StepKind.ANSWER):
        complain(*run_views.step_pieces(step._replace(text=clip(step.text, _GLIMPSE))))
