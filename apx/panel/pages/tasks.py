"""The pages for tasks and commitments."""

from datetime import datetime, tzinfo
from typing import Any
from urllib.parse import urlencode

from starlette.datastructures import QueryParams

from apx.errors import ApxError
from apx.ledger import projects
from apx.ledger.tasks import Task, TaskState
from apx.panel.request import ActionResult, FieldError, PageRequest, action, page
from apx.panel.templating import sanitize_text, url
from apx.system.home import HOME_PROJECT
from apx.tasks import store
from apx.tasks.due import AmbiguousDateError, parse_due
from apx.tasks.format import format_due, is_overdue, who_owes

_BLANK_TASK = Task(0, 0, HOME_PROJECT, "")


def listing(request: PageRequest) -> str:
    workspace = request.workspace
    view = request.query.get("view", "")
    commitments = True if view == "commitments" else None
    is_closed = view == "closed"
    found = store.list_tasks(workspace, workspace.project(HOME_PROJECT), commitments=commitments, closed_too=is_closed)
    if is_closed:
        found = [task for task in found if task.state != TaskState.OPEN]
        found.sort(key=lambda task: -task.touched)
    return request.render_page(
        "tasks.html",
        view=view,
        shown=request.paginate(lambda _: found),
        format_due=format_due,
        is_overdue=is_overdue,
        who_owes=who_owes,
        **_form_context(request, _BLANK_TASK),
    )


def form(request: PageRequest) -> str:
    return request.render_page(
        "task.html", **_form_context(request, store.find(request.workspace, request.path["task"]))
    )


def add(request: PageRequest) -> ActionResult:
    project = request.workspace.project(request.field("project"))
    task = store.add(request.workspace, project, **_submitted_values(request), now=request.now)
    return ActionResult(f"Added {task.title}{_due_clause(request, task)}.")


def save(request: PageRequest) -> ActionResult:
    """Save the fields that were changed in the form, unless one of them has been changed elsewhere since it opened."""
    workspace = request.workspace
    submitted: dict[str, Any] = _submitted_values(request) | {"project": request.field("project")}
    with workspace.ledger.transaction():
        task = store.find(workspace, request.path["task"])
        current = _field_values(request, task)
        shown = current | dict(QueryParams(request.field("shown")))
        changed = {key: value for key, value in submitted.items() if _as_text(value) != _as_text(shown[key])}
        for key, value in changed.items():
            if _as_text(current[key]) not in (_as_text(shown[key]), _as_text(value)):
                raise FieldError(key, "This was changed elsewhere after you opened the task. Reload to see how.")
        if "project" in changed:
            changed["project"] = workspace.project(changed["project"])
        task = store.edit(workspace, task.id, **changed, now=request.now)
    return ActionResult(f"Saved{_due_clause(request, task) if 'due' in changed else ''}.", url("tasks"))


def read_due(request: PageRequest) -> ActionResult:
    """Say how the date that is being typed is read. One that is not whole yet gets no comment."""
    zone = request.workspace.config.zone
    try:
        moment, day = parse_due(request.field("due"), request.now, zone)
    except AmbiguousDateError as error:
        return ActionResult(str(error))
    except ValueError:
        return ActionResult("")
    return ActionResult(f"Due {format_due(_BLANK_TASK._replace(due=moment, due_day=day), zone)}")


def set_state(request: PageRequest) -> ActionResult:
    if request.field("state") not in list(TaskState):
        raise ApxError("A task is open, done or dropped.")
    workspace = request.workspace
    with workspace.ledger.transaction():
        before = store.find(workspace, request.path["task"])
        request.require_shown(before.state, before.title)
        (task,) = store.set_state(workspace, [before.id], TaskState(request.field("state")), request.now)
    fields = {"state": before.state, "shown": task.state}
    undo = request.render_fragment("undo.html", action=url("tasks", task.id, "state"), fields=fields)
    return ActionResult(f"{task.title}: {task.state}.", undo=undo)


def _due_clause(request: PageRequest, task: Task) -> str:
    """Say which day was understood, since words like `next friday` mean another to some."""
    if not task.due:
        return ""
    return f", due {format_due(task, request.workspace.config.zone)}"


def _as_text(value: object) -> str:
    return str(value or "")


def _form_context(request: PageRequest, task: Task) -> dict[str, Any]:
    names = [project.name for project in projects.list_all(request.workspace.ledger)]
    values = _field_values(request, task)
    return {
        "task": task,
        "values": values,
        "shown_values": urlencode({name: _as_text(value) for name, value in values.items()}),
        "projects": list(dict.fromkeys([*names, task.project])),
    }


def _field_values(request: PageRequest, task: Task) -> dict[str, Any]:
    texts = {"title": task.title, "person": task.person or "", "notes": task.notes}
    others = {
        "due": _due_as_typed(task, request.workspace.config.zone),
        "project": task.project,
        "owed_by": task.owed_by,
        "waiting": bool(task.waiting),
    }
    return {name: sanitize_text(text, request.redactor) for name, text in texts.items()} | others


def _due_as_typed(task: Task, zone: tzinfo) -> str:
    if task.due_day:
        return task.due_day
    if task.due:
        return f"{datetime.fromtimestamp(task.due, zone):%Y-%m-%d %H:%M}"
    return ""


def _submitted_values(request: PageRequest) -> dict[str, Any]:
    """Read the submitted task. The title and date are checked here only to show a mistake beside its field."""
    values = {name: request.field(name).strip() for name in ("title", "due", "person", "notes")}
    if not values["title"]:
        raise FieldError("title", "Say what is to be done.")
    if values["due"]:
        try:
            parse_due(values["due"], request.now, request.workspace.config.zone)
        except ValueError as error:
            raise FieldError("due", str(error)) from None
    owed_by = request.field("owed_by") if values["person"] else None
    return values | {"owed_by": owed_by, "waiting": "waiting" in request.form}


ROUTES = [
    page("/tasks", listing),
    action("/tasks/add", add),
    action("/tasks/due", read_due),
    page("/tasks/{task:int}", form),
    action("/tasks/{task:int}/save", save),
    action("/tasks/{task:int}/state", set_state),
]
