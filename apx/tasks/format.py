"""Describing a task, for a model or a person."""

from datetime import datetime, tzinfo

from apx.ledger.tasks import Task, TaskState
from apx.system.clock import format_time
from apx.system.text import one_line


def describe_task(task: Task, zone: tzinfo, now: float) -> str:
    """Describe a task in one line."""
    details = [task.project]
    if task.state != TaskState.OPEN:
        details.append(task.state)
    details.append(who_owes(task))
    if task.due:
        label = "overdue, was due" if is_overdue(task, now) else "due"
        details.append(f"{label} {format_due(task, zone)}")
    if task.waiting:
        details.append("waiting on you")
    summary = "; ".join(detail for detail in details if detail)
    line = f"#{task.id} {task.title} ({summary})"
    if task.notes:
        line += f": {one_line(task.notes, 300)}"
    return line


def who_owes(task: Task) -> str:
    if not task.person:
        return ""
    if task.owed_by == "me":
        return f"you owe {task.person}"
    return f"{task.person} owes you"


def is_overdue(task: Task, now: float) -> bool:
    return task.state == TaskState.OPEN and task.due is not None and task.due < now


def format_due(task: Task, zone: tzinfo) -> str:
    if task.due_day:
        noon = datetime.fromisoformat(task.due_day).replace(hour=12, tzinfo=zone)
        return format_time(noon.timestamp(), zone).rpartition(" ")[0]
    if task.due:
        return format_time(task.due, zone)
    return ""
