"""Tasks and commitments."""

from datetime import datetime, tzinfo
from typing import Any

from apx.errors import ApxError
from apx.ledger import projects
from apx.panel.rendering import fit_to_show, url
from apx.panel.visits import Done, FieldError, Visit, action, page
from apx.system.home import HOME_PROJECT
from apx.tasks import store
from apx.tasks.due import parse_due
from apx.tasks.store import Task, TaskState

_NEW = Task(0, 0, HOME_PROJECT, "")


def listing(visit: Visit) -> str:
    workspace, view = visit.workspace, visit.query.get("view", "")
    commitments, is_closed = view == "commitments" or None, view == "closed"
    found = store.listed(workspace, workspace.project(HOME_PROJECT), commitments=commitments, closed_too=is_closed)
    if is_closed:
        found = sorted((task for task in found if task.state != TaskState.OPEN), key=lambda task: -task.touched)
    return visit.show("tasks.html", view=view, shown=visit.slice(lambda _: found), store=store, **_form(visit, _NEW))


def form(visit: Visit) -> str:
    return visit.show("task.html", **_form(visit, store.find(visit.workspace, visit.path["task"])))


def add(visit: Visit) -> Done:
    project = visit.workspace.project(visit.typed("project"))
    task = store.add(visit.workspace, project, **_typed(visit), now=visit.now)
    return Done(f"Added {task.title}.")


def save(visit: Visit) -> Done:
    workspace = visit.workspace
    task = store.find(workspace, visit.path["task"])
    shown, name = _shown(visit, task), visit.typed("project")
    changed = {key: value for key, value in _typed(visit).items() if value != shown[key]}
    store.edit(
        workspace, task.id, **changed, project=workspace.project(name) if name != task.project else None, now=visit.now
    )
    return Done("Saved.", url("tasks"))


def set_state(visit: Visit) -> Done:
    if visit.typed("state") not in list(TaskState):
        raise ApxError("A task is open, done or dropped.")
    (task,) = store.set_state(visit.workspace, [visit.path["task"]], TaskState(visit.typed("state")), visit.now)
    return Done(f"{task.title}: {task.state}.")


def _form(visit: Visit, task: Task) -> dict[str, Any]:
    names = [project.name for project in projects.every(visit.workspace.ledger)]
    return {"task": task, "values": _shown(visit, task), "projects": list(dict.fromkeys([*names, task.project]))}


def _shown(visit: Visit, task: Task) -> dict[str, Any]:
    texts = {"title": task.title, "person": task.person or "", "notes": task.notes}
    others = {"due": _due(task, visit.workspace.config.zone), "owed_by": task.owed_by, "waiting": bool(task.waiting)}
    return {name: fit_to_show(text, visit.mask) for name, text in texts.items()} | others


def _due(task: Task, zone: tzinfo) -> str:
    return task.due_day or (f"{datetime.fromtimestamp(task.due, zone):%Y-%m-%d %H:%M}" if task.due else "")


def _typed(visit: Visit) -> dict[str, Any]:
    """The title and the date are tried here first, only so that a mistake can be shown beside its field."""
    typed = {name: visit.typed(name).strip() for name in ("title", "due", "person", "notes")}
    if not typed["title"]:
        raise FieldError("title", "Say what is to be done.")
    try:
        if typed["due"]:
            parse_due(typed["due"], visit.now, visit.workspace.config.zone)
    except ValueError as error:
        raise FieldError("due", str(error)) from None
    return typed | {"owed_by": visit.typed("owed_by") if typed["person"] else None, "waiting": "waiting" in visit.form}


ROUTES = [
    page("/tasks", listing),
    action("/tasks/add", add),
    page("/tasks/{task:int}", form),
    action("/tasks/{task:int}/save", save),
    action("/tasks/{task:int}/state", set_state),
]
