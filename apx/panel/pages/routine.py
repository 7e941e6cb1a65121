"""The page of one routine: its runs, its file, and the actions on it."""

import math

from apx.errors import InvalidFileError
from apx.ledger import runs
from apx.ledger.routines import Applied
from apx.notices import inbox
from apx.panel.pages.routines import rows_of
from apx.panel.rendering import url
from apx.panel.visits import Done, Visit, action, page
from apx.reconcile import edits, pausing
from apx.reconcile.notes import Notes
from apx.reconcile.recording import Via
from apx.runs import on_request
from apx.spec.documents import decode
from apx.spec.routine import Routine


def details(request: Visit) -> str:
    workspace = request.workspace
    routine = workspace.routine("{project}/{id}".format_map(request.path), removed_too=True)
    project = workspace.project(routine.project)
    spec = Routine.model_validate_json(routine.spec)
    log = request.slice(lambda count: runs.latest(workspace.ledger, count, routine.key))
    secret_names = workspace.secrets.names()
    return request.show(
        "routine.html",
        project=project,
        routine=routine,
        spec=spec,
        row=rows_of(request, project, [routine])[0],
        log=log,
        deliveries=inbox.delivery_of(workspace, [run.id for run in log.items]),
        notes=[] if routine.removed else Notes(workspace, project, request.now).on(spec),
        secrets={name: name in secret_names for name in spec.secrets},
        text=_file_text(request, routine),
    )


def run_now(request: Visit) -> Done:
    routine = request.routine
    on_request.ask_to_run(request.workspace, routine)
    return Done(f"Asked {routine.name} to run.")


def switch(request: Visit) -> Done:
    routine = request.routine
    on = bool(request.typed("on"))
    edits.switch(request.workspace, routine, on, via=Via.PANEL)
    return Done(f"{routine.name} is {'on' if on else 'off'}.")


def pause(request: Visit) -> Done:
    pausing.pause(request.workspace, _pause_target(request), math.inf, request.now)
    return Done("Paused on this machine. No file has changed.")


def resume(request: Visit) -> Done:
    pausing.resume(request.workspace, _pause_target(request), request.now)
    return Done("Resumed.")


def remove(request: Visit) -> Done:
    routine = request.routine
    edits.remove_routine(request.workspace, routine, via=Via.PANEL)
    return Done(f"Deleted {routine.file}.", url("routines", routine.project))


def set_secret(request: Visit) -> Done:
    request.workspace.secrets.set(request.path["name"], request.typed("value").strip())
    request.workspace.nudge()
    return Done("The secret is saved.")


def _pause_target(request: Visit) -> str:
    if "id" in request.path:
        return request.routine.address
    return request.workspace.project(request.path["project"]).name


def _file_text(request: Visit, routine: Applied) -> str | None:
    try:
        return decode(edits.file_of(request.workspace, routine).content, routine.file)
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
