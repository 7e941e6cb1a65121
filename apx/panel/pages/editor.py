"""The editor page, for writing a new routine or changing one."""

import difflib
from dataclasses import dataclass
from itertools import islice
from typing import Any

from apx import schedule
from apx.agents import profiles
from apx.errors import ApxError, InvalidFileError
from apx.ledger.projects import Project
from apx.ledger.routines import AppliedRoutine
from apx.panel.forms.as_written import as_written
from apx.panel.forms.routine import FIELDS, actions_with, drop_noop_edits, edits_for, edits_to_mapping, field_values
from apx.panel.forms.schedule import SchedulePicker
from apx.panel.request import ActionResult, FieldError, PageRequest, action, page
from apx.panel.templating import UNITS, url
from apx.reconcile import edit_routines
from apx.reconcile.edit_routines import RoutineFile
from apx.reconcile.lint import RoutineLinter
from apx.reconcile.record import Via
from apx.schedule.rules import Rules, holiday_problems, parse_day, parse_exception, parse_hours
from apx.schedule.words import DAY_NAMES
from apx.spec.documents import decode
from apx.spec.documents.editor import Edits, edit
from apx.spec.routine import Routine, load_routine
from apx.spec.stored_routine import StoredRoutine
from apx.system.clock import format_time, zone_named


@dataclass(frozen=True)
class Draft:
    """The file before and after the form is saved, and the edits between the two."""

    before: bytes
    after: RoutineFile
    edits: Edits


def form(request: PageRequest) -> str:
    workspace = request.workspace
    project, routine = _project_and_routine(request)
    spec = _spec_of(routine)
    version = ""
    is_pending = False
    picker = SchedulePicker()
    if routine:
        version = edit_routines.read_routine_file(workspace, routine).version
        is_pending = edit_routines.has_pending_edits(workspace, routine)
        picker = SchedulePicker.from_schedule(spec.schedule)
    return request.render_page(
        "editor.html",
        project=project,
        routine=routine,
        version=version,
        is_pending=is_pending,
        values=field_values(spec, request.redactor),
        picker=picker,
        agents=sorted(profiles.agent_files(workspace.home.project) | profiles.agent_files(project.folder)),
        config=workspace.config,
        actions_with=actions_with,
        DAYS=DAY_NAMES,
        UNITS=UNITS,
    )


def preview(request: PageRequest) -> ActionResult:
    project, routine = _project_and_routine(request)
    try:
        draft = _draft(request, routine, routine_id=_new_id(request, fallback="…"))
        file = _diff_preview(request, project, routine, draft)
    except ApxError as error:
        file = {"failure": str(error)}
    try:
        next_runs: dict[str, Any] = {"slots": _next_three_slots(request, routine)}
    except FieldError as error:
        next_runs = {"failure": str(error)}
    return ActionResult(
        regions={
            "file": request.render_fragment("draft.html", **file),
            "next-runs": request.render_fragment("next_runs.html", routine=routine, **next_runs),
        }
    )


def save(request: PageRequest) -> ActionResult:
    workspace = request.workspace
    project, routine = _project_and_routine(request)
    draft = _draft(request, routine, routine_id="" if routine else _new_id(request))
    if routine is None:
        edit_routines.add_file(workspace, project, draft.after, via=Via.PANEL)
    elif draft.after.content == draft.before:
        return ActionResult("Nothing has changed.", url("routines", project.name))
    else:
        edit_routines.change_routine(workspace, routine, draft.edits, via=Via.PANEL, version=request.field("version"))
    return ActionResult(f"Saved {draft.after.path}.", url("routines", project.name))


def drafted_file(request: PageRequest) -> tuple[Project, RoutineFile]:
    """Return the file that the form would save, with its project."""
    project, routine = _project_and_routine(request)
    return project, _draft(request, routine, routine_id=_new_id(request, fallback="new")).after


def _project_and_routine(request: PageRequest) -> tuple[Project, AppliedRoutine | None]:
    project = request.workspace.project(request.path["project"])
    if "id" in request.path:
        return project, request.routine
    return project, None


def _spec_of(routine: AppliedRoutine | None) -> Routine:
    if routine is None:
        return Routine()
    return Routine.model_validate_json(routine.spec)


def _new_id(request: PageRequest, fallback: str | None = None) -> str:
    try:
        return edit_routines.routine_id_for(request.field("name"))
    except ApxError:
        if fallback:
            return fallback
        raise FieldError("name", "Give it a name, with at least one letter or digit.") from None


def _draft(request: PageRequest, routine: AppliedRoutine | None, routine_id: str) -> Draft:
    submitted = {name: request.field(name) for name in FIELDS}
    submitted["schedule"] = SchedulePicker.from_form(request.form).text
    changes = edits_for(_spec_of(routine), submitted, request.redactor)
    if routine is None:
        return Draft(b"", edit_routines.new_file(routine_id, edits_to_mapping(changes)), changes)
    file = edit_routines.read_routine_file(request.workspace, routine)
    if file.version != request.field("version"):
        raise ApxError(f"{file.path} has changed since you opened it, so this cannot be saved. Open it again.")
    changes = as_written(file, drop_noop_edits(file, changes))
    return Draft(file.content, RoutineFile(file.path, edit(file.content, file.path, changes)), changes)


def _diff_preview(
    request: PageRequest, project: Project, routine: AppliedRoutine | None, draft: Draft
) -> dict[str, Any]:
    path = draft.after.path
    old = request.redactor(decode(draft.before, path)).splitlines()
    new = request.redactor(decode(draft.after.content, path)).splitlines()
    # The first three lines are the diff's headers.
    lines = list(difflib.unified_diff(old, new, n=len(old)))[3:]
    if not lines:
        lines = [f" {line}" for line in old]
    try:
        spec = StoredRoutine(load_routine(draft.after.content, path).canonical())
        notes = RoutineLinter(request.workspace, project, request.now).lint(spec, routine)
    except InvalidFileError:
        notes = []
    return {"path": path, "lines": lines, "is_changed": old != new, "notes": notes}


def _next_three_slots(request: PageRequest, routine: AppliedRoutine | None) -> list[str]:
    text = SchedulePicker.from_form(request.form).text
    zone_name = request.field("timezone").strip() or request.workspace.config.timezone
    try:
        zone = zone_named(Routine(timezone=zone_name).timezone)
    except ValueError:
        raise FieldError("timezone", "The time zone, under More settings, is not known.") from None
    since: float = int(request.now)
    if routine and routine.schedule == text:
        since = routine.since
    slots = schedule.Slots(schedule.parse(text), zone, since, _rules(request)).between(request.now + 1, float("inf"))
    return [format_time(slot, zone) for slot in islice(slots, 3)]


def _rules(request: PageRequest) -> Rules:
    between, exceptions, until = (request.field(name).strip() for name in ("between", "except", "until"))
    try:
        rules = Rules(
            parse_hours(between) if between else None,
            tuple(parse_exception(text) for text in exceptions.split(",") if text.strip()),
            parse_day(until) if until else None,
        )
    except ValueError as error:
        raise FieldError("schedule", str(error)) from None
    problems = list(holiday_problems(rules.exceptions))
    if problems:
        raise FieldError("except", problems[0])
    return rules


ROUTES = [
    page("/new/{project}", form),
    action("/new/{project}/preview", preview),
    action("/new/{project}/save", save),
    page("/edit/{project}/{id}", form),
    action("/edit/{project}/{id}/preview", preview),
    action("/edit/{project}/{id}/save", save),
]
