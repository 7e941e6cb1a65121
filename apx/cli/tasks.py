"""`apx tasks`."""

import time
from datetime import tzinfo
from typing import Annotated

import typer

from apx.cli.common import Json, ProjectName, new_app
from apx.cli.output import Cell, Styled, echo, echo_json, echo_lines, echo_table
from apx.errors import UsageError
from apx.ledger.tasks import Task, TaskState
from apx.system.clock import iso
from apx.system.text import one_line
from apx.tasks import store
from apx.tasks.format import describe_task, format_due, is_overdue, who_owes
from apx.workspace import Workspace

app = new_app()


def task_number(text: str) -> int:
    """Parse a task's number, which may have a leading `#` because messages write it as #12."""
    return int(text.removeprefix("#"))


Id = Annotated[int, typer.Argument(metavar="ID", parser=task_number, help="A task's number.")]
Ids = Annotated[list[int], typer.Argument(metavar="ID...", parser=task_number, help="Tasks' numbers.")]
Due = Annotated[
    str | None, typer.Option(metavar="WHEN", help='Like 2027-03-01, "tomorrow 17:00", friday or "in 3 days".')
]
Person = Annotated[str | None, typer.Option(metavar="NAME", help="The other person, which makes it a commitment.")]
OwedBy = Annotated[str | None, typer.Option(metavar="me|them", help="Who owes it. Default: me.")]
Notes = Annotated[str | None, typer.Option(metavar="TEXT", help="Anything else to keep with it.")]


@app.callback(invoke_without_command=True)
def list_tasks(
    context: typer.Context,
    project: ProjectName = None,
    closed_too: Annotated[bool, typer.Option("--all", help="Done and dropped ones too.")] = False,
    commitments: Annotated[bool, typer.Option("--commitments", help="Only commitments.")] = False,
    as_json: Json = False,
) -> None:
    """List and change tasks and commitments. From Home, those of every project."""
    if context.invoked_subcommand:
        return
    workspace = Workspace.open()
    now = time.time()
    found = store.list_tasks(
        workspace, workspace.project(project), commitments=commitments or None, closed_too=closed_too
    )
    zone = workspace.zone
    if as_json:
        echo_json([_as_json(task, zone, now) for task in found])
    elif found:
        echo_table(["id", "project", "title", "due", "state"], (_row(task, zone, now) for task in found))
    else:
        echo("No open tasks. Add one with: apx tasks add TITLE --due friday")


@app.command()
def add(
    title: Annotated[list[str], typer.Argument(metavar="TITLE", help="What is to be done.")],
    due: Due = None,
    person: Person = None,
    owed_by: OwedBy = None,
    notes: Notes = None,
    waiting: Annotated[bool, typer.Option("--waiting", help="It waits on you.")] = False,
    project: ProjectName = None,
    as_json: Json = False,
) -> None:
    """Add a task or, with --person, a commitment."""
    workspace = Workspace.open()
    task = store.add(
        workspace,
        workspace.project(project),
        " ".join(title),
        due=due,
        person=person,
        owed_by=owed_by,
        notes=notes or "",
        waiting=waiting,
        now=time.time(),
    )
    _echo_task(task, workspace.config_summary.zone, as_json)


@app.command()
def edit(
    task_id: Id,
    title: Annotated[str | None, typer.Option(metavar="TEXT", help="A new title.")] = None,
    due: Due = None,
    person: Person = None,
    owed_by: OwedBy = None,
    notes: Notes = None,
    waiting: Annotated[bool | None, typer.Option("--waiting/--no-waiting", help="Whether it waits on you.")] = None,
    project: Annotated[str | None, typer.Option("--move-to", metavar="PROJECT", help="Another project.")] = None,
    as_json: Json = False,
) -> None:
    """Change a task. An empty --due, --person or --notes clears it."""
    if all(value is None for value in (title, due, person, owed_by, notes, waiting, project)):
        raise UsageError(f"Say what to change, like: apx tasks edit {task_id} --due friday")
    workspace = Workspace.open()
    task = store.edit(
        workspace,
        task_id,
        title=title,
        due=due,
        person=person,
        owed_by=owed_by,
        notes=notes,
        waiting=waiting,
        project=workspace.project(project) if project else None,
        now=time.time(),
    )
    _echo_task(task, workspace.config_summary.zone, as_json)


@app.command()
def show(task_id: Id, as_json: Json = False) -> None:
    """Show a task with its notes."""
    workspace = Workspace.open()
    _echo_task(store.find(workspace, task_id), workspace.zone, as_json)


@app.command()
def done(ids: Ids) -> None:
    """Mark tasks as done."""
    _set_state(ids, TaskState.DONE)


@app.command()
def drop(ids: Ids) -> None:
    """Give tasks up."""
    _set_state(ids, TaskState.DROPPED)


@app.command()
def reopen(ids: Ids) -> None:
    """Open done or dropped tasks again."""
    _set_state(ids, TaskState.OPEN)


def _set_state(ids: list[int], state: TaskState) -> None:
    changed = store.set_state(Workspace.open(), ids, state, time.time())
    echo_lines([f"#{task.id} {task.title}: {state}"] for task in changed)


def _echo_task(task: Task, zone: tzinfo, as_json: bool) -> None:
    if as_json:
        echo_json(_as_json(task, zone, time.time()))
        return
    echo(describe_task(task._replace(notes=""), zone, time.time()))
    if task.notes:
        echo(task.notes)


def _row(task: Task, zone: tzinfo, now: float) -> list[Cell]:
    overdue = is_overdue(task, now)
    labels = ["overdue" if overdue else task.state, who_owes(task)]
    if task.waiting:
        labels.append("waiting on you")
    text = ", ".join(label for label in labels if label)
    state = Styled(text, "red") if overdue else text
    return [str(task.id), task.project, one_line(task.title, 60), format_due(task, zone), state]


def _as_json(task: Task, zone: tzinfo, now: float) -> dict[str, object]:
    return {
        "id": task.id,
        "project": task.project,
        "title": task.title,
        "state": task.state,
        "due": iso(task.due, zone),
        "due_day": task.due_day,
        "overdue": is_overdue(task, now),
        "person": task.person,
        "owed_by": task.owed_by,
        "waiting": bool(task.waiting),
        "notes": task.notes,
        "created": iso(task.created, zone),
        "touched": iso(task.touched, zone),
    }
