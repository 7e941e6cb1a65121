"""The editor page, for writing a new routine or changing one."""

import difflib
from dataclasses import dataclass
from itertools import islice
from typing import Any

from apx import schedule
from apx.agents import profiles
from apx.errors import ApxError, InvalidFileError
from apx.ledger.projects import Project
from apx.ledger.routines import Applied
from apx.panel import routine_form, wording
from apx.panel.picker import Picker
from apx.panel.rendering import url
from apx.panel.visits import Done, FieldError, Visit, action, page
from apx.reconcile import edits
from apx.reconcile.edits import RoutineFile
from apx.reconcile.notes import Notes
from apx.reconcile.recording import Via
from apx.schedule.parsing import DAY_NAMES
from apx.spec.documents import decode
from apx.spec.editing import Edits, edit
from apx.spec.routine import Routine, load_routine
from apx.system.clock import friendly, zone_named


@dataclass(frozen=True)
class Draft:
    """The file before and after the form is saved, and the edits between the two."""

    before: bytes
    after: RoutineFile
    edits: Edits


def form(request: Visit) -> str:
    workspace = request.workspace
    project, routine = _project_and_routine(request)
    spec = _spec_of(routine)
    version = ""
    is_pending = False
    picker = Picker()
    if routine:
        version = edits.file_of(workspace, routine).version
        is_pending = edits.has_pending_edits(workspace, routine)
        picker = Picker.showing(spec.schedule)
    return request.show(
        "editor.html",
        project=project,
        routine=routine,
        version=version,
        is_pending=is_pending,
        values=routine_form.shown(spec, request.mask),
        picker=picker,
        agents=sorted(profiles.files_in(workspace.home.project) | profiles.files_in(project.folder)),
        config=workspace.config,
        actions_with=routine_form.actions_with,
        DAYS=DAY_NAMES,
        UNITS=wording.UNITS,
    )


def preview(request: Visit) -> Done:
    project, routine = _project_and_routine(request)
    try:
        draft = _draft(request, routine, routine_id=_new_id(request, fallback="…"))
        file = _diff_preview(request, project, draft)
    except ApxError as error:
        file = {"trouble": str(error)}
    try:
        coming: dict[str, Any] = {"slots": _next_three_slots(request, routine)}
    except FieldError as error:
        coming = {"trouble": str(error)}
    return Done(regions={"file": request.part("draft.html", **file), "coming": request.part("coming.html", **coming)})


def save(request: Visit) -> Done:
    workspace = request.workspace
    project, routine = _project_and_routine(request)
    draft = _draft(request, routine, routine_id="" if routine else _new_id(request))
    if routine is None:
        edits.add_file(workspace, project, draft.after, via=Via.PANEL)
    elif draft.after.content == draft.before:
        return Done("Nothing has changed.", url("routines", project.name))
    else:
        edits.change_routine(workspace, routine, draft.edits, via=Via.PANEL, version=request.typed("version"))
    return Done(f"Saved {draft.after.path}.", url("routines", project.name))


def _project_and_routine(request: Visit) -> tuple[Project, Applied | None]:
    project = request.workspace.project(request.path["project"])
    if "id" in request.path:
        return project, request.routine
    return project, None


def _spec_of(routine: Applied | None) -> Routine:
    if routine is None:
        return Routine()
    return Routine.model_validate_json(routine.spec)


def _new_id(request: Visit, fallback: str | None = None) -> str:
    try:
        return edits.id_for(request.typed("name"))
    except ApxError:
        if fallback:
            return fallback
        raise FieldError("name", "Give it a name, with at least one letter or digit.") from None


def _draft(request: Visit, routine: Applied | None, routine_id: str) -> Draft:
    submitted = {name: request.typed(name) for name in routine_form.FIELDS}
    submitted["schedule"] = Picker.sent_in(request.form).text
    changes = routine_form.edits_for(_spec_of(routine), submitted, request.mask)
    if routine is None:
        return Draft(b"", edits.new_file(routine_id, routine_form.as_keys(changes)), changes)
    file = edits.file_of(request.workspace, routine)
    if file.version != request.typed("version"):
        raise ApxError(f"{file.path} has changed since you opened it, so this cannot be saved. Open it again.")
    changes = routine_form.that_matter(file, changes)
    return Draft(file.content, RoutineFile(file.path, edit(file.content, file.path, changes)), changes)


def _diff_preview(request: Visit, project: Project, draft: Draft) -> dict[str, Any]:
    path = draft.after.path
    old = request.mask(decode(draft.before, path)).splitlines()
    new = request.mask(decode(draft.after.content, path)).splitlines()
    # The first three lines are the diff's headers.
    lines = list(difflib.unified_diff(old, new, n=len(old)))[3:]
    if not lines:
        lines = [f" {line}" for line in old]
    try:
        notes = Notes(request.workspace, project, request.now).on(load_routine(draft.after.content, path))
    except InvalidFileError:
        notes = []
    return {"path": path, "lines": lines, "is_changed": old != new, "notes": notes}


def _next_three_slots(request: Visit, routine: Applied | None) -> list[str]:
    text = Picker.sent_in(request.form).text
    zone_name = request.typed("timezone").strip() or request.workspace.config.timezone
    try:
        zone = zone_named(Routine(timezone=zone_name).timezone)
    except ValueError:
        raise FieldError("timezone", "The time zone, under More settings, is not known.") from None
    since = int(request.now)
    if routine and routine.schedule == text:
        since = routine.since
    slots = schedule.Slots(schedule.parse(text), zone, since).between(request.now + 1, float("inf"))
    return [friendly(slot, zone) for slot in islice(slots, 3)]


ROUTES = [
    page("/new/{project}", form),
    action("/new/{project}/preview", preview),
    action("/new/{project}/save", save),
    page("/edit/{project}/{id}", form),
    action("/edit/{project}/{id}/preview", preview),
    action("/edit/{project}/{id}/save", save),
]
