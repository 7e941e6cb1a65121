"""Reminders, and notices that are put off until later. Neither needs a routine or a model."""

import re
from datetime import date, datetime, time, tzinfo

from apx.errors import ApxError, UsageError
from apx.ledger import notices, reminders
from apx.ledger.notices import Kind, Notice, Role
from apx.notices import inbox
from apx.notices.inbox import NewNotice
from apx.system.clock import format_time
from apx.system.text import one_line
from apx.workspace import Workspace

MAX_TEXT_LENGTH = 4096
_TIME_FOR_A_DAY = time(9)
_MAX_WORDS_IN_A_TIME = 7


def parse_when(written: str, now: float, zone: tzinfo) -> float:
    """Read a time to come. A day with no time means its morning."""
    from apx.tasks.due import parse_due

    try:
        due = parse_due(written, now, zone)
    except ValueError as error:
        raise UsageError(str(error).replace("a due date", "a date or time")) from None
    moment = due.moment
    if due.day:
        moment = datetime.combine(date.fromisoformat(due.day), _TIME_FOR_A_DAY, zone).timestamp()
    if moment <= now:
        raise UsageError(f"`{written}` is {format_time(moment, zone)}, which has passed: give a time to come.")
    return moment


def split_when(sentence: str, now: float, zone: tzinfo) -> tuple[str, str]:
    """Split `tomorrow 9:00 call Ana` into its time and its text. The time is the longest start that reads as one."""
    from apx.tasks.due import AmbiguousDateError, parse_due

    ends = [word.end() for word in re.finditer(r"\S+", sentence)][:_MAX_WORDS_IN_A_TIME]
    for end in reversed(ends):
        when, text = sentence[:end], sentence[end:].strip()
        try:
            parse_due(when, now, zone)
        except AmbiguousDateError as error:
            raise UsageError(str(error)) from None
        except ValueError:
            continue
        # What follows is a mistyped time of day, and not the start of the text.
        if re.match(r"(at )?[0-9]+[:.][0-9]", text):
            break
        return when, text
    raise UsageError("Start with when, like `tomorrow 9:00 call Ana` or `in 2 hours check the oven`.")


def remind(workspace: Workspace, when: str, text: str, now: float, channel: str | None = None) -> float:
    """Add a reminder, and return its time."""
    moment = parse_when(when, now, workspace.config.zone)
    if not text.strip():
        raise UsageError("Say what to remind you of, after the time.")
    if len(text) > MAX_TEXT_LENGTH:
        raise UsageError(f"This reminder is too long: the limit is {MAX_TEXT_LENGTH:,} characters.")
    with workspace.ledger.transaction():
        reminders.add(workspace.ledger, moment, workspace.redactor()(text.strip()), channel)
    return moment


def snooze(workspace: Workspace, notice: Notice, when: str, now: float) -> float:
    """Have a notice come again, and return when it will."""
    moment = parse_when(when, now, workspace.config.zone)
    with workspace.ledger.transaction():
        reminders.add(workspace.ledger, moment, one_line(notice.text), notice.channel, notice.source_id)
    return moment


def cancel(workspace: Workspace, reminder_id: int) -> None:
    if not reminders.remove(workspace.ledger, reminder_id):
        raise ApxError(f"There is no reminder {reminder_id} to come. `apx remind` lists them.")


def raise_reminders(workspace: Workspace, now: float) -> float | None:
    """Record a notice for each reminder that is due, and return when the next one is due."""
    ledger = workspace.ledger
    first = reminders.first_at(ledger)
    if first is None or first > now:
        return first
    with ledger.transaction():
        for reminder in reminders.take_due(ledger, now):
            if reminder.notice_id:
                notice_id = notices.add_again(ledger, reminder.notice_id, inbox.initial_state(workspace), now)
            else:
                draft = NewNotice(reminder.text, Kind.ANCHOR, channel=reminder.channel, role=Role.REMINDER)
                notice_id = inbox.record(workspace, draft, now)
            if reminder.repeated:
                notices.mark_as_repeat(ledger, notice_id)
    return reminders.first_at(ledger)
