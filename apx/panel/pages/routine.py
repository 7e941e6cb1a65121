"""One routine: its runs, its file, and what can be done to it."""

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


def details(visit: Visit) -> str:
    workspace = visit.workspace
    routine = workspace.routine("{project}/{id}".format_map(visit.path), removed_too=True)
    project, spec = workspace.project(routine.project), Routine.model_validate_json(routine.spec)
    log = visit.slice(lambda count: runs.latest(workspace.ledger, count, routine.key))
    known = workspace.secrets.names()
    return visit.show(
        "routine.html",
        project=project,
        routine=routine,
        spec=spec,
        row=rows_of(visit, project, [routine])[0],
        log=log,
        deliveries=inbox.delivery_of(workspace, [run.id for run in log.items]),
        notes=[] if routine.removed else Notes(workspace, project, visit.now).on(spec),
        secrets={name: name in known for name in spec.secrets},
        text=_text_of(visit, routine),
    )


def run_now(visit: Visit) -> Done:
    on_request.ask_to_run(visit.workspace, routine := visit.routine)
    return Done(f"Asked {routine.name} to run.")


def switch(visit: Visit) -> Done:
    routine, on = visit.routine, bool(visit.typed("on"))
    edits.switch(visit.workspace, routine, on, via=Via.PANEL)
    return Done(f"{routine.name} is {'on' if on else 'off'}.")


def pause(visit: Visit) -> Done:
    pausing.pause(visit.workspace, _target(visit), math.inf, visit.now)
    return Done("Paused on this machine. No file has changed.")


def resume(visit: Visit) -> Done:
    pausing.resume(visit.workspace, _target(visit), visit.now)
    return Done("Resumed.")


def remove(visit: Visit) -> Done:
    edits.remove_routine(visit.workspace, routine := visit.routine, via=Via.PANEL)
    return Done(f"Deleted {routine.file}.", url("routines", routine.project))


def set_secret(visit: Visit) -> Done:
    visit.workspace.secrets.set(visit.path["name"], visit.typed("value").strip())
    visit.workspace.nudge()
    return Done("The secret is saved.")


def _target(visit: Visit) -> str:
    return visit.routine.address if "id" in visit.path else visit.workspace.project(visit.path["project"]).name


def _text_of(visit: Visit, routine: Applied) -> str | None:
    try:
        return decode(edits.file_of(visit.workspace, routine).content, routine.file)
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
