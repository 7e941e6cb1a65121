"""Writing a new routine, or changing one."""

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
    """What saving the form would do."""

    before: bytes
    after: RoutineFile
    edits: Edits


def form(visit: Visit) -> str:
    workspace, (project, routine) = visit.workspace, _subject(visit)
    spec = _spec_of(routine)
    return visit.show(
        "editor.html",
        project=project,
        routine=routine,
        version=edits.file_of(workspace, routine).version if routine else "",
        is_pending=routine and edits.has_pending_edits(workspace, routine),
        values=routine_form.shown(spec, visit.mask),
        picker=Picker.showing(spec.schedule) if routine else Picker(),
        agents=sorted(profiles.files_in(workspace.home.project) | profiles.files_in(project.folder)),
        config=workspace.config,
        actions_with=routine_form.actions_with,
        DAYS=DAY_NAMES,
        UNITS=wording.UNITS,
    )


def preview(visit: Visit) -> Done:
    project, routine = _subject(visit)
    try:
        file = _outline(visit, project, _draft(visit, routine, routine_id=_new_id(visit, unnamed="…")))
    except ApxError as error:
        file = {"trouble": str(error)}
    try:
        coming: dict[str, Any] = {"slots": _next_three(visit, routine)}
    except FieldError as error:
        coming = {"trouble": str(error)}
    return Done(regions={"file": visit.part("draft.html", **file), "coming": visit.part("coming.html", **coming)})


def save(visit: Visit) -> Done:
    workspace, (project, routine) = visit.workspace, _subject(visit)
    draft = _draft(visit, routine, routine_id="" if routine else _new_id(visit))
    if routine is None:
        edits.add_file(workspace, project, draft.after, via=Via.PANEL)
    elif draft.after.content == draft.before:
        return Done("Nothing has changed.", url("routines", project.name))
    else:
        edits.change_routine(workspace, routine, draft.edits, via=Via.PANEL, version=visit.typed("version"))
    return Done(f"Saved {draft.after.path}.", url("routines", project.name))


def _subject(visit: Visit) -> tuple[Project, Applied | None]:
    return visit.workspace.project(visit.path["project"]), visit.routine if "id" in visit.path else None


def _spec_of(routine: Applied | None) -> Routine:
    return Routine.model_validate_json(routine.spec) if routine else Routine()


def _new_id(visit: Visit, unnamed: str | None = None) -> str:
    try:
        return edits.id_for(visit.typed("name"))
    except ApxError:
        if unnamed:
            return unnamed
        raise FieldError("name", "Give it a name, with at least one letter or digit.") from None


def _draft(visit: Visit, routine: Applied | None, routine_id: str) -> Draft:
    typed = {name: visit.typed(name) for name in routine_form.FIELDS} | {"schedule": Picker.sent_in(visit.form).text}
    wanted = routine_form.edits_for(_spec_of(routine), typed, visit.mask)
    if routine is None:
        return Draft(b"", edits.new_file(routine_id, routine_form.as_keys(wanted)), wanted)
    file = edits.file_of(visit.workspace, routine)
    if file.version != visit.typed("version"):
        raise ApxError(f"{file.path} has changed since you opened it, so this cannot be saved. Open it again.")
    wanted = routine_form.that_matter(file, wanted)
    return Draft(file.content, RoutineFile(file.path, edit(file.content, file.path, wanted)), wanted)


def _outline(visit: Visit, project: Project, draft: Draft) -> dict[str, Any]:
    path = draft.after.path
    old, new = (visit.mask(decode(content, path)).splitlines() for content in (draft.before, draft.after.content))
    lines = list(islice(difflib.unified_diff(old, new, n=len(old)), 3, None)) or [f" {line}" for line in old]
    try:
        notes = Notes(visit.workspace, project, visit.now).on(load_routine(draft.after.content, path))
    except InvalidFileError:
        notes = []
    return {"path": path, "lines": lines, "is_changed": old != new, "notes": notes}


def _next_three(visit: Visit, routine: Applied | None) -> list[str]:
    text = Picker.sent_in(visit.form).text
    try:
        zone = zone_named(Routine(timezone=visit.typed("timezone").strip() or visit.workspace.config.timezone).timezone)
    except ValueError:
        raise FieldError("timezone", "The time zone, under More settings, is not known.") from None
    since = routine.since if routine and routine.schedule == text else int(visit.now)
    slots = schedule.Slots(schedule.parse(text), zone, since).between(visit.now + 1, float("inf"))
    return [friendly(slot, zone) for slot in islice(slots, 3)]


ROUTES = [
    page("/new/{project}", form),
    action("/new/{project}/preview", preview),
    action("/new/{project}/save", save),
    page("/edit/{project}/{id}", form),
    action("/edit/{project}/{id}/preview", preview),
    action("/edit/{project}/{id}/save", save),
]
