"""The page of one routine: its runs, its file, and the actions on it."""

import math

from apx.errors import InvalidFileError
from apx.ledger import runs
from apx.ledger.routines import AppliedRoutine
from apx.notices import inbox
from apx.panel.pages.routines import build_rows
from apx.panel.request import ActionResult, PageRequest, action, page
from apx.panel.templating import url
from apx.reconcile import edit_routines
from apx.reconcile.lint import RoutineLinter
from apx.reconcile.record import Via
from apx.scheduler import manual
from apx.spec.documents import decode
from apx.spec.routine import Routine
from apx.timetable import pause as timetable_pause


def details(request: PageRequest) -> str:
    workspace = request.workspace
    routine = workspace.routine("{project}/{id}".format_map(request.path), removed_too=True)
    project = workspace.project(routine.project)
    spec = Routine.model_validate_json(routine.spec)
    log = request.paginate(lambda count: runs.latest(workspace.ledger, count, routine.key))
    secret_names = workspace.secrets.names()
    return request.render_page(
        "routine.html",
        project=project,
        routine=routine,
        spec=spec,
        row=build_rows(request, project, [routine])[0],
        log=log,
        deliveries=inbox.describe_deliveries(workspace, [run.id for run in log.items]),
        notes=[] if routine.removed else RoutineLinter(workspace, project, request.now).lint(spec),
        secrets={name: name in secret_names for name in spec.secrets},
        text=_file_text(request, routine),
    )


def run_now(request: PageRequest) -> ActionResult:
    routine = request.routine
    manual.enqueue_run(request.workspace, routine)
    return ActionResult(f"Asked {routine.name} to run.")


def switch(request: PageRequest) -> ActionResult:
    routine = request.routine
    on = bool(request.field("on"))
    edit_routines.set_enabled(request.workspace, routine, on, via=Via.PANEL)
    return ActionResult(f"{routine.name} is {'on' if on else 'off'}.")


def pause(request: PageRequest) -> ActionResult:
    timetable_pause.pause(request.workspace, _pause_target(request), math.inf, request.now)
    return ActionResult("Paused on this machine. No file has changed.")


def resume(request: PageRequest) -> ActionResult:
    timetable_pause.resume(request.workspace, _pause_target(request), request.now)
    return ActionResult("Resumed.")


def remove(request: PageRequest) -> ActionResult:
    routine = request.routine
    edit_routines.remove_routine(request.workspace, routine, via=Via.PANEL)
    return ActionResult(f"Deleted {routine.file}.", url("routines", routine.project))


def set_secret(request: PageRequest) -> ActionResult:
    request.workspace.secrets.set(request.path["name"], request.field("value").strip())
    return ActionResult("The secret is saved.")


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
    action("/routines/{project}/{id}/pause", pause),
    action("/routines/{project}/{id}/resume", resume),
    action("/routines/{project}/{id}/remove", remove),
    action("/projects/{project}/resume", resume),
    action("/secrets/{name}", set_secret),
]
