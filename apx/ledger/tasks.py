"""Tasks and commitments."""

from enum import StrEnum
from typing import NamedTuple

from apx.ledger import Ledger


class TaskState(StrEnum):
    OPEN = "open"
    DONE = "done"
    DROPPED = "dropped"


class Task(NamedTuple):
    id: int
    """0 until it is saved."""
    project_key: int
    project: str
    title: str
    due: float | None = None
    due_day: str | None = None
    """The ISO date, when it was given without a time. `due` is then that day's end."""
    person: str | None = None
    """With one, it is a commitment."""
    owed_by: str | None = None
    """`me` or `them`."""
    waiting: bool = False
    """On the owner."""
    state: str = TaskState.OPEN
    created: float = 0
    touched: float = 0
    notes: str = ""


_COLUMNS = Task._fields[3:]
_SELECT = f"SELECT id, project_key, p.name, {', '.join(_COLUMNS)} FROM tasks JOIN projects p ON p.key = project_key"


def save(ledger: Ledger, task: Task) -> Task:
    values = task.project_key, *task[3:]
    columns, marks = f"project_key, {', '.join(_COLUMNS)}", ", ".join("?" * len(values))
    if task.id:
        ledger.execute(f"UPDATE tasks SET ({columns}) = ({marks}) WHERE id = ?", *values, task.id)
        return task
    return task._replace(id=ledger.value(f"INSERT INTO tasks ({columns}) VALUES ({marks}) RETURNING id", *values))


def get(ledger: Ledger, task_id: int) -> Task | None:
    return next(iter(_select(ledger, "WHERE id = ?", task_id)), None) if 0 <= task_id < 2**63 else None


def listed(ledger: Ledger, project_key: int | None, *, closed_too: bool = False) -> list[Task]:
    """Soonest due first, after which come those with no date. None is every project, removed ones included."""
    which = "" if closed_too else "AND state = 'open'"
    order = "ORDER BY state != 'open', due NULLS LAST, id"
    return _select(ledger, f"WHERE project_key = ifnull(?, project_key) {which} {order}", project_key)


def open_with_title(ledger: Ledger, project_key: int, title: str) -> list[Task]:
    return _select(ledger, "WHERE project_key = ? AND title = ? AND state = 'open'", project_key, title)


def last_touched(ledger: Ledger, project_key: int) -> float:
    """When any of the project's tasks last changed, closed ones included."""
    return float(ledger.value("SELECT ifnull(max(touched), 0) FROM tasks WHERE project_key = ?", project_key))


def _select(ledger: Ledger, clauses: str, *values: object) -> list[Task]:
    return list(map(Task._make, ledger.rows(f"{_SELECT} {clauses}", *values)))
