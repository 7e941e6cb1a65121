"""Pure rules for the signals that a watch reports: what is overdue, coming due, waiting or quiet."""

from collections.abc import Iterable, Iterator, Mapping
from datetime import tzinfo
from enum import StrEnum
from typing import NamedTuple

from apx.ledger.signals import ReportedSignal, SignalKey
from apx.ledger.tasks import Task
from apx.spec.routine import Watch
from apx.system.clock import format_time
from apx.system.text import pluralize
from apx.tasks.format import describe_task


class SignalKind(StrEnum):
    """The kinds of signal, most pressing first."""

    OVERDUE = "overdue"
    COMING_DUE = "coming due"
    WAITING = "waiting on you"
    QUIET = "gone quiet"


_RANKS = {kind: rank for rank, kind in enumerate(SignalKind)}


class Activity(NamedTuple):
    """How recently a project with open tasks was worked on."""

    project_key: int
    project: str
    open_tasks: int
    last: float
    """The time of the project's last task change or commit."""


class Signal(NamedTuple):
    key: tuple[SignalKind, int]
    subject: Task | Activity
    since: float
    """The due date or last change that the signal is about. When that moves, the signal counts as new."""

    @property
    def kind(self) -> SignalKind:
        return self.key[0]


def task_signals(tasks: Iterable[Task], rules: Watch, now: float) -> Iterator[Signal]:
    for task in tasks:
        if task.due is not None and task.due < now:
            yield Signal((SignalKind.OVERDUE, task.id), task, task.due)
        elif task.due is not None and task.person and task.due - now <= rules.commitment_lead:
            yield Signal((SignalKind.COMING_DUE, task.id), task, task.due)
        if task.waiting and has_elapsed(task.touched, rules.waiting, now):
            yield Signal((SignalKind.WAITING, task.id), task, task.touched)


def project_signals(activities: Iterable[Activity], rules: Watch, now: float) -> Iterator[Signal]:
    for activity in activities:
        if has_elapsed(activity.last, rules.quiet_project, now):
            yield Signal((SignalKind.QUIET, activity.project_key), activity, activity.last)


def select_new(
    signals: Iterable[Signal], told: Mapping[SignalKey, ReportedSignal], rules: Watch, now: float
) -> list[Signal]:
    """Return the signals that are new or due a reminder, most pressing first.

    Those never reported come before reminders, so that a long list cannot keep any out.
    """
    ranked = []
    for signal in signals:
        earlier = told.get(signal.key)
        if not earlier or earlier.since != signal.since:
            ranked.append(((False, 0.0, _RANKS[signal.kind], signal.since), signal))
        elif has_elapsed(earlier.at, rules.remind, now):
            ranked.append(((True, earlier.at, _RANKS[signal.kind], signal.since), signal))
    return [signal for _, signal in sorted(ranked, key=lambda pair: pair[0])]


def has_elapsed(since: float, seconds: float, now: float) -> bool:
    """Tell whether `seconds` have passed since a moment.

    A moment far in the future counts too: a clock that has since gone back recorded it, and it must not silence
    anything until then.
    """
    return abs(now - since) >= seconds


def format_signals(signals: Iterable[Signal], zone: tzinfo, now: float) -> str:
    """Format signals as a plain list, under a heading for each kind."""
    lines: dict[SignalKind, list[str]] = {kind: [] for kind in SignalKind}
    for signal in signals:
        lines[signal.kind].append(f"- {_format_signal(signal, zone, now)}")
    sections = []
    for kind, items in lines.items():
        if items:
            sections.append("\n".join([f"{kind.capitalize()}:", *items]))
    return "\n\n".join(sections)


def _format_signal(signal: Signal, zone: tzinfo, now: float) -> str:
    subject, since = signal.subject, format_time(signal.since, zone)
    if isinstance(subject, Activity):
        return f"{subject.project}: {pluralize(subject.open_tasks, 'open task')}, and no change or commit since {since}"
    line = describe_task(subject, zone, now)
    if signal.kind == SignalKind.WAITING:
        line += f" [untouched since {since}]"
    return line
