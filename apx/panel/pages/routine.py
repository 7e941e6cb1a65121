"""The page of one routine: its runs, its file, and the actions on it."""

import math
from contextlib import suppress

from apx.errors import ApxError, InvalidFileError
from apx.ledger import runs
from apx.ledger.routines import AppliedRoutine
from apx.notices import inbox
from apx.panel.pages.routines import build_rows, version_of
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.panel.templating import url
from apx.reconcile import edit_routines
from apx.reconcile.lint import RoutineLinter
from apx.reconcile.record import Via
from apx.scheduler import manual
from apx.spec.documents import decode
from apx.spec.stored_routine import StoredRoutine
from apx.timetable.pause import pause, resume


def details(request: PageRequest) -> str:
    workspace = request.workspace
    routine = workspace.routine(request.routine_address, removed_too=True)
    project = workspace.project(routine.project)
    spec = StoredRoutine(routine.spec)
    log = request.paginate(lambda count: runs.latest(workspace.ledger, count, routine.key))
    secret_names = workspace.secrets.names()
    linter = RoutineLinter(workspace, project, request.now)
    return request.render_page(
        "routine.html",
        project=project,
        routine=routine,
        spec=spec,
        row=build_rows(request, project, [routine])[0],
        log=log,
        deliveries=inbox.describe_deliveries(workspace, [run.id for run in log.items]),
        notes=[] if routine.removed else linter.lint(spec, routine),
        is_pending=not project.remote and edit_routines.has_pending_edits(workspace, routine),
        secrets={name: name in secret_names for name in spec.secrets},
        text=_file_text(request, routine),
    )


def run_now(request: PageRequest) -> ActionResult:
    routine = request.routine
    request.require_shown(version_of(routine), routine.name)
    manual.enqueue_run(request.workspace, routine)
    return ActionResult(f"Asked {routine.name} to run.")


def switch(request: PageRequest) -> ActionResult:
    routine = request.routine
    on = bool(request.field("on"))
    if on and not routine.enabled:
        request.require_shown(version_of(routine), routine.name)
    edit_routines.set_enabled(request.workspace, routine, on, via=Via.PANEL)
    return ActionResult(f"{routine.name} is {'on' if on else 'off'}.")


def pause_routines(request: PageRequest) -> ActionResult:
    pause(request.workspace, _pause_target(request), math.inf, request.now)
    return ActionResult("Paused on this machine. No file has changed.")


def resume_routines(request: PageRequest) -> ActionResult:
    resume(request.workspace, _pause_target(request), request.now)
    return ActionResult("Resumed.")


def remove(request: PageRequest) -> ActionResult:
    """Delete a routine's file, and cancel its run if the page warned of that one."""
    workspace, routine = request.workspace, request.routine
    request.require_shown(version_of(routine), routine.name)
    running = [run.id for run in runs.running(workspace.ledger) if run.routine_key == routine.key]
    if running and request.field("cancel") != str(running[0]):
        raise ApxError(f"{routine.name} has started to run. Press Delete again to cancel that run too.")
    warning = edit_routines.remove_routine(workspace, routine, via=Via.PANEL)
    for run_id in running:
        # It may have ended by itself just now.
        with suppress(ApxError):
            manual.cancel(workspace, run_id)
    return ActionResult(f"Deleted {routine.file}. {warning}".rstrip(), url("routines", routine.project))


def _pause_target(request: PageRequest) -> str:
    if "id" in request.path:
        return request.routine.address
    return request.workspace.project(request.path["project"]).name


def _file_text(request: PageRequest, routine: AppliedRoutine) -> str | None:
    try:
        return decode(edit_routines.read_routine_file(request.workspace, routine).content, routine.file)
    except InvalidFileError:
        return None


ROUTES = [
    page("/routines/{project}/{id}", details),
    action("/routines/{project}/{id}/run", run_now),
    action("/routines/{project}/{id}/switch", switch),
    action("/routines/{project}/{id}/pause", pause_routines),
    action("/routines/{project}/{id}/resume", resume_routines),
    action("/routines/{project}/{id}/remove", remove),
    action("/projects/{project}/resume", resume_routines),
]
