"""Adding, changing and listing tasks. A commitment is a task with a person."""

from datetime import tzinfo
from typing import TypedDict, Unpack

from apx.errors import ApxError
from apx.ledger import tasks
from apx.ledger.projects import Project
from apx.ledger.tasks import Task, TaskState
from apx.system.output import clip
from apx.system.secrets import Redactor
from apx.system.text import one_line
from apx.workspace import Workspace

MAX_LENGTHS = {"title": 500, "person": 200, "notes": 10_000}
_OWED_BY = {"me": "me", "owner": "me", "them": "them"}


class Details(TypedDict, total=False):
    """A task's optional fields, as typed. None leaves one as it is. Empty text clears a date, a person or the notes."""

    due: str | None
    person: str | None
    owed_by: str | None
    notes: str | None
    waiting: bool | None


def add(workspace: Workspace, project: Project, title: str, *, now: float, **details: Unpack[Details]) -> Task:
    """Add a task, or return an identical one that is open already: an agent may find one thing on many runs."""
    blank = Task(0, project.key, project.name, "", created=now, touched=now)
    task = _with_changes(workspace, blank, title, details, now)
    with workspace.ledger.transaction():
        for existing in tasks.open_with_title(workspace.ledger, project.key, task.title):
            if existing._replace(id=0, created=now, touched=now) == task:
                return existing
        return tasks.save(workspace.ledger, task)


def edit(
    workspace: Workspace,
    task_id: int,
    *,
    title: str | None = None,
    project: Project | None = None,
    now: float,
    **details: Unpack[Details],
) -> Task:
    """Change the fields of a task that are given."""
    with workspace.ledger.transaction():
        task = _with_changes(workspace, find(workspace, task_id), title, details, now)
        if project:
            task = task._replace(project_key=project.key, project=project.name)
        tasks.save(workspace.ledger, task)
    return task


def set_state(workspace: Workspace, task_ids: list[int], state: TaskState, now: float) -> list[Task]:
    """Set the state of all these tasks, or of none. Only the owner does this: agents have no tool for it."""
    with workspace.ledger.transaction():
        found = [find(workspace, task_id) for task_id in task_ids]
        changed = []
        for task in found:
            if task.state != state:
                task = tasks.save(workspace.ledger, task._replace(state=state, touched=now))
            changed.append(task)
    return changed


def find(workspace: Workspace, task_id: int) -> Task:
    task = tasks.get(workspace.ledger, task_id)
    if not task:
        raise ApxError(f"There is no task {task_id}. `apx tasks --all` lists them.")
    return task


def list_tasks(
    workspace: Workspace, project: Project, *, commitments: bool | None = None, closed_too: bool = False
) -> list[Task]:
    """List a project's tasks, soonest due first. Home lists every project's.

    `commitments` keeps only commitments if True, and leaves them out if False.
    """
    project_key = None if project.is_home else project.key
    found = tasks.list_all(workspace.ledger, project_key, closed_too=closed_too)
    if commitments is None:
        return found
    return [task for task in found if bool(task.person) == commitments]


def _with_changes(workspace: Workspace, task: Task, title: str | None, details: Details, now: float) -> Task:
    due, person, notes = details.get("due"), details.get("person"), details.get("notes")
    waiting = details.get("waiting")
    redact = workspace.redactor()
    task = task._replace(touched=now)
    if title is not None:
        task = task._replace(title=" ".join(_clean_field("title", title, redact).split()))
    if person is not None:
        name = " ".join(_clean_field("person", person, redact).split())
        task = task._replace(person=name or None)
    if notes is not None:
        task = task._replace(notes=_clean_field("notes", notes, redact))
    if waiting is not None:
        task = task._replace(waiting=waiting)
    if not task.title:
        raise ApxError("A task needs a title.")
    task = task._replace(owed_by=_resolve_owed_by(task, details.get("owed_by")))
    if due is not None:
        task = _with_due(task, due, now, workspace.config_summary.zone)
    return task


def _clean_field(field: str, text: str, redact: Redactor) -> str:
    if len(text) > MAX_LENGTHS[field]:
        raise ApxError(
            f"A task's {field} can have {MAX_LENGTHS[field]:,} characters at most, and this has {len(text):,}."
        )
    return clip(redact(text)).strip()


def _resolve_owed_by(task: Task, owed_by: str | None) -> str | None:
    if not owed_by:
        if not task.person:
            return None
        return task.owed_by or "me"
    if not task.person:
        raise ApxError("Only a commitment is owed: name the other person too.")
    who = _OWED_BY.get(owed_by.strip().lower())
    if not who:
        raise ApxError(f"A commitment is owed by `me` or by `them`, not by `{one_line(owed_by, 40)}`.")
    return who


def _with_due(task: Task, due: str, now: float, zone: tzinfo) -> Task:
    from apx.tasks.due import parse_due

    if due.strip().lower() in ("", "none", "never", "off"):
        return task._replace(due=None, due_day=None)
    try:
        moment, day = parse_due(due, now, zone)
    except ValueError as error:
        raise ApxError(str(error)) from None
    return task._replace(due=moment, due_day=day)
