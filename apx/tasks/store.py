"""Adding, changing and listing tasks. A commitment is a task with a person."""

from datetime import datetime, tzinfo

from apx.errors import ApxError
from apx.ledger import tasks
from apx.ledger.projects import Project
from apx.ledger.tasks import Task, TaskState
from apx.system.clock import friendly
from apx.system.output import clip
from apx.system.secrets import Mask
from apx.system.text import one_line
from apx.tasks.due import parse_due
from apx.workspace import Workspace

__all__ = ["Task", "TaskState", "add", "describe", "due_in_words", "edit", "find", "listed", "set_state"]

LONGEST = {"title": 500, "person": 200, "notes": 10_000}
_OWED_BY = {"me": "me", "owner": "me", "them": "them"}


def add(
    workspace: Workspace,
    project: Project,
    title: str,
    *,
    due: str | None = None,
    person: str | None = None,
    owed_by: str | None = None,
    notes: str = "",
    waiting: bool = False,
    now: float,
) -> Task:
    """If the very same task is open already, that one is returned: an agent may find one thing on many runs."""
    blank = Task(0, project.key, project.name, "", created=now, touched=now)
    task = _changed(workspace, blank, title, due, person, owed_by, notes, waiting, now)
    with workspace.ledger.transaction():
        for twin in tasks.open_with_title(workspace.ledger, project.key, task.title):
            if twin._replace(id=0, created=now, touched=now) == task:
                return twin
        task = tasks.save(workspace.ledger, task)
    workspace.nudge()
    return task


def edit(
    workspace: Workspace,
    task_id: int,
    *,
    title: str | None = None,
    due: str | None = None,
    person: str | None = None,
    owed_by: str | None = None,
    notes: str | None = None,
    waiting: bool | None = None,
    project: Project | None = None,
    now: float,
) -> Task:
    """None leaves a field as it is. Empty text clears a due date, a person or the notes."""
    with workspace.ledger.transaction():
        task = _changed(workspace, find(workspace, task_id), title, due, person, owed_by, notes, waiting, now)
        if project:
            task = task._replace(project_key=project.key, project=project.name)
        tasks.save(workspace.ledger, task)
    workspace.nudge()
    return task


def set_state(workspace: Workspace, task_ids: list[int], state: TaskState, now: float) -> list[Task]:
    """All of them or none. Only the owner does this: agents have no tool for it."""
    with workspace.ledger.transaction():
        found = [find(workspace, task_id) for task_id in task_ids]
        changed = [
            task if task.state == state else tasks.save(workspace.ledger, task._replace(state=state, touched=now))
            for task in found
        ]
    workspace.nudge()
    return changed


def find(workspace: Workspace, task_id: int) -> Task:
    if task := tasks.get(workspace.ledger, task_id):
        return task
    raise ApxError(f"There is no task {task_id}. `apx tasks --all` lists them.")


def listed(
    workspace: Workspace, project: Project, *, commitments: bool | None = None, closed_too: bool = False
) -> list[Task]:
    """Soonest due first; from Home, every project's. `commitments` keeps only those, or leaves them out."""
    found = tasks.listed(workspace.ledger, None if project.is_home else project.key, closed_too=closed_too)
    return found if commitments is None else [task for task in found if bool(task.person) == commitments]


def describe(task: Task, zone: tzinfo, now: float) -> str:
    """One line, for a model or a person."""
    details = [
        task.project,
        task.state if task.state != TaskState.OPEN else "",
        who_owes(task),
        f"{'overdue, was ' if is_overdue(task, now) else ''}due {due_in_words(task, zone)}" if task.due else "",
        "waiting on you" if task.waiting else "",
    ]
    notes = f": {one_line(task.notes, 300)}" if task.notes else ""
    return f"#{task.id} {task.title} ({'; '.join(filter(None, details))}){notes}"


def who_owes(task: Task) -> str:
    if not task.person:
        return ""
    return f"you owe {task.person}" if task.owed_by == "me" else f"{task.person} owes you"


def is_overdue(task: Task, now: float) -> bool:
    return task.state == TaskState.OPEN and task.due is not None and task.due < now


def due_in_words(task: Task, zone: tzinfo) -> str:
    if task.due_day:
        noon = datetime.fromisoformat(task.due_day).replace(hour=12, tzinfo=zone)
        return friendly(noon.timestamp(), zone).rpartition(" ")[0]
    return friendly(task.due, zone) if task.due else ""


def _changed(
    workspace: Workspace,
    task: Task,
    title: str | None,
    due: str | None,
    person: str | None,
    owed_by: str | None,
    notes: str | None,
    waiting: bool | None,
    now: float,
) -> Task:
    mask = workspace.mask()
    task = task._replace(
        title=task.title if title is None else " ".join(_text("title", title, mask).split()),
        person=task.person if person is None else " ".join(_text("person", person, mask).split()) or None,
        notes=task.notes if notes is None else _text("notes", notes, mask),
        waiting=task.waiting if waiting is None else waiting,
        touched=now,
    )
    if not task.title:
        raise ApxError("A task needs a title.")
    task = task._replace(owed_by=_who(task, owed_by))
    return task if due is None else _with_due(task, due, now, workspace.config.zone)


def _text(field: str, text: str, mask: Mask) -> str:
    if len(text) > LONGEST[field]:
        raise ApxError(f"A task's {field} can have {LONGEST[field]:,} characters at most, and this has {len(text):,}.")
    return clip(mask(text)).strip()


def _who(task: Task, owed_by: str | None) -> str | None:
    if not owed_by:
        return task.person and (task.owed_by or "me")
    if not task.person:
        raise ApxError("Only a commitment is owed: name the other person too.")
    if not (who := _OWED_BY.get(owed_by.strip().lower())):
        raise ApxError(f"A commitment is owed by `me` or by `them`, not by `{one_line(owed_by, 40)}`.")
    return who


def _with_due(task: Task, due: str, now: float, zone: tzinfo) -> Task:
    if due.strip().lower() in ("", "none", "never", "off"):
        return task._replace(due=None, due_day=None)
    try:
        moment, day = parse_due(due, now, zone)
    except ValueError as error:
        raise ApxError(str(error)) from None
    return task._replace(due=moment, due_day=day)
