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
    """The id is 0 until the task is saved."""
    project_key: int
    project: str
    title: str
    due: float | None = None
    due_day: str | None = None
    """The ISO date, when it was given without a time. `due` is then that day's end."""
    person: str | None = None
    """The other party. A task that has one is a commitment."""
    owed_by: str | None = None
    """Who owes the commitment: `me` or `them`."""
    waiting: bool = False
    """Whether the task is waiting on the owner."""
    state: str = TaskState.OPEN
    created: float = 0
    touched: float = 0
    notes: str = ""


_COLUMNS = Task._fields[3:]
_SELECT = f"SELECT id, project_key, p.name, {', '.join(_COLUMNS)} FROM tasks JOIN projects p ON p.key = project_key"


def save(ledger: Ledger, task: Task) -> Task:
    values = task.project_key, *task[3:]
    columns = f"project_key, {', '.join(_COLUMNS)}"
    placeholders = ", ".join("?" * len(values))
    if task.id:
        ledger.execute(f"UPDATE tasks SET ({columns}) = ({placeholders}) WHERE id = ?", *values, task.id)
        return task
    task_id = ledger.value(f"INSERT INTO tasks ({columns}) VALUES ({placeholders}) RETURNING id", *values)
    return task._replace(id=task_id)


def get(ledger: Ledger, task_id: int) -> Task | None:
    # SQLite cannot bind an integer of more than 64 bits.
    if not 0 <= task_id < 2**63:
        return None
    found = _select(ledger, "WHERE id = ?", task_id)
    return found[0] if found else None


def list_all(ledger: Ledger, project_key: int | None, *, closed_too: bool = False) -> list[Task]:
    """Return tasks by due date, undated ones last. A `project_key` of None means every project, even removed ones."""
    state_filter = "" if closed_too else "AND state = 'open'"
    order = "ORDER BY state != 'open', due NULLS LAST, id"
    return _select(ledger, f"WHERE project_key = ifnull(?, project_key) {state_filter} {order}", project_key)


def open_with_title(ledger: Ledger, project_key: int, title: str) -> list[Task]:
    return _select(ledger, "WHERE project_key = ? AND title = ? AND state = 'open'", project_key, title)


def last_touched(ledger: Ledger, project_key: int) -> float:
    """Return when any of the project's tasks last changed, closed ones included."""
    return float(ledger.value("SELECT ifnull(max(touched), 0) FROM tasks WHERE project_key = ?", project_key))


def _select(ledger: Ledger, clauses: str, *values: object) -> list[Task]:
    return list(map(Task._make, ledger.rows(f"{_SELECT} {clauses}", *values)))
