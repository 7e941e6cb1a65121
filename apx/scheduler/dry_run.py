"""Showing what a run would do. `pre` runs; nothing is recorded or sent."""

import os
from functools import partial
from pathlib import Path
from typing import Any

from apx.agents.checkouts import require_trusted_checkouts
from apx.errors import ApxError
from apx.ledger import routines
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine, DeclaredRoutine
from apx.ledger.runs import Origin
from apx.reconcile import projects
from apx.reconcile.loader import parse_routine, read_file
from apx.runs import cut_input, gate, pipeline
from apx.runs.actions import load_action
from apx.runs.context import RunClaim
from apx.runs.outcome import CANCELLED
from apx.runs.runner import Runner
from apx.spec.actions import ACTIONS
from apx.system import scripts
from apx.workspace import Workspace


async def dry_run(workspace: Workspace, project: Project, routine: AppliedRoutine) -> tuple[dict[str, str], bool]:
    """Return what would happen, by heading, and whether `pre` worked."""
    require_trusted_checkouts(workspace, project, routine)
    runner = Runner(workspace, f"dry-{os.getpid()}")
    run = runner.prepare(RunClaim(0, routine, project, Origin.OWNER), workspace.redactor())
    try:
        pre = await pipeline.run_pre(run)
        shown = {}
        if run.spec.pre:
            shown["pre"] = f"$ {run.spec.pre}\n{pre.output}".strip()
        elif run.spec.source:
            shown["pre"] = f"{run.spec.input_title}\n{pre.output}\n{pre.problem or ''}".strip()
        reason = gate.why_closed(run.spec.call, pre, routine.handled, run.spec.source or "pre")
        failure = pre.broken
        if not (failure or reason):
            failure = cut_input.why_command_cannot_start(run, pre)
        if failure and not pipeline.agent_sees_pre_failure(run, pre):
            shown["gate"] = f"The run would fail: {failure}"
        else:
            if reason:
                shown["gate"] = f"closed, because {reason}: 0 tokens. If it were open:"
            else:
                shown["gate"] = "open"
            shown |= await load_action(run.spec.action).preview(run, pre)
    finally:
        await runner.close(CANCELLED)
    if ACTIONS[run.spec.action].notifies:
        shown["channel"] = run.spec.channel or run.config.default_channel or "none, so the inbox alone"
    if run.spec.post:
        shown["post"] = run.spec.post
    return {heading: run.redact(text) for heading, text in shown.items()}, not (failure or pre.problem)


def is_file_name(address: str) -> bool:
    return address.lower().endswith((".yaml", ".yml", ".json"))


def from_file(workspace: Workspace, path: Path) -> tuple[Project, AppliedRoutine]:
    """Build the routine as it would be if this file were applied.

    By naming the file, the owner approves its `pre` this once.
    """
    if not path.is_file():
        raise ApxError(f"There is no file {path}.")
    folder = projects.project_folder(path.absolute().parent) or projects.project_folder(Path.cwd())
    project = Project(0, Path.cwd().name, Path.cwd(), "")
    if folder:
        project = projects.resolve(workspace, str(folder))[0]
    content = read_file(Path.cwd(), os.path.relpath(path))
    new = parse_routine(path.stem, str(path), content, partial(scripts.hash_scripts, project.folder))
    return project, as_if_applied(workspace, project, new)


def as_if_applied(workspace: Workspace, project: Project, new: DeclaredRoutine) -> AppliedRoutine:
    """Give a routine the history of the applied one with its id. Its key is 0 if there is none."""
    history: dict[str, Any] = {"key": 0}
    for old in routines.with_id(workspace.ledger, new.id):
        if old.project_key == project.key:
            history = {"key": old.key, "last_success": old.last_success, "handled": old.handled}
            break
    blank = dict.fromkeys(AppliedRoutine._fields) | {
        "project_key": project.key,
        "project": project.name,
        "paused_until": 0,
    }
    fields = blank | history | new._asdict()
    routine = AppliedRoutine._make(fields[name] for name in AppliedRoutine._fields)
    return routine.with_scripts(new.scripts)
