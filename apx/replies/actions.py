"""What the owner can do with a notice. Each function checks before it writes, and writes in one transaction."""

import json
import math
from typing import NamedTuple

from apx.agents.checkouts import require_runnable
from apx.errors import ApxError, UsageError
from apx.ledger import answers, buttons, notices, requests, routines
from apx.ledger.answers import NO_THREAD
from apx.ledger.buttons import ButtonState, StoredButton
from apx.ledger.notices import Notice, Role
from apx.ledger.routines import AppliedRoutine
from apx.ledger.runs import Origin
from apx.notices import inbox, reminders
from apx.notices.buttons import available, why_closed
from apx.notices.proposals import holds_secret
from apx.spec.actions import ACTIONS
from apx.system.button_labels import DECLINE, LATER, NOT_USEFUL, PAUSE, normalize_label
from apx.system.clock import format_time
from apx.system.home import HOME_PROJECT
from apx.timetable.pause import pause
from apx.trust.checkout import require_trusted
from apx.workspace import Workspace

MAX_REPLY_LENGTH = 16_000
MAX_WAITING_REPLIES = 10
LATER_CHOICES = ("In 1 hour", "In 4 hours", "Tomorrow 9:00")

_CHAT_SPEC = json.dumps({"name": "Chat", "prompt": "Answer the owner.", "tools": {"servers": [], "extensions": []}})


class Accepted(NamedTuple):
    message: str
    """What to tell the owner now."""
    answer_id: int | None = None
    """The answer that waits for its run, if there is to be one."""


def reply(
    workspace: Workspace, notice_id: int | None, text: str, now: float, *, quoted: str = "", channel: str | None = None
) -> Accepted:
    """Go on with a notice's chat. Home's agent answers if there is no notice, or no agent is behind it."""
    if not text.strip() and not quoted:
        raise UsageError("The reply is empty.")
    if len(text) > MAX_REPLY_LENGTH:
        raise UsageError(f"This reply is too long: the limit is {MAX_REPLY_LENGTH:,} characters.")
    if not workspace.config.models:
        raise ApxError("No model is set up, so no agent can answer. Add one with `apx setup`.")
    ledger, redact = workspace.ledger, workspace.redactor()
    notice = None if notice_id is None else inbox.find(workspace, notice_id)
    thread = _thread_of(workspace, notice) if notice else NO_THREAD
    routine = _agent_routine(workspace, notices.get(ledger, thread))
    if routine:
        _require_ready(workspace, routine)
    if notice and notice.source_id != thread and notice.role == Role.PROPOSAL:
        quoted = f"{notice.text}\n{quoted}"
    with ledger.transaction():
        if routine:
            key = routine.key
        else:
            key = answers.chat_routine_key(ledger, workspace.project(HOME_PROJECT).key, _CHAT_SPEC)
        if requests.count_waiting(ledger, key) >= MAX_WAITING_REPLIES:
            raise ApxError("This message was not taken, because too many are waiting. Send it after their answers.")
        answer_id = answers.add(
            ledger,
            key,
            requests.add(ledger, key, Origin.REPLY, now),
            redact(text.strip()),
            thread=thread,
            channel=channel or (notice.channel if notice else None),
            now=now,
            quoted=redact(quoted),
        )
    return Accepted("Sent. The answer will be in the inbox.", answer_id)


def press(workspace: Workspace, notice_id: int, label: str, now: float, *, channel: str | None = None) -> Accepted:
    """Press one of a notice's buttons, by its label in any letter case."""
    wanted = normalize_label(label)
    with workspace.ledger.transaction():
        notice = inbox.find(workspace, notice_id)
        for button in buttons.of_notices(workspace.ledger, [notice.source_id]).get(notice.source_id, ()):
            if wanted == normalize_label(button.label):
                return _start(workspace, notice, button, now, channel)
            if button.call and wanted == normalize_label(DECLINE):
                _require_open(workspace, button, DECLINE, now)
                buttons.close(workspace.ledger, button.id, ButtonState.DECLINED)
                return Accepted(f"Declined. {button.call.name} will not be called.")
        labels = [button.label for button in available(workspace, [notice], now)[notice.id]]
        matches = [each for each in labels if normalize_label(each) == wanted]
        if matches == [LATER]:
            return snooze(workspace, notice_id, LATER_CHOICES[0], now)
        if matches == [NOT_USEFUL]:
            return _mark_not_useful(workspace, notice)
        if matches == [PAUSE]:
            address = f"{notice.project}/{notice.routine}"
            pause(workspace, address, math.inf, now)
            return Accepted(f"Paused {address}, until you resume it.")
    raise ApxError(f"Notice {notice_id} has no button `{label}` now. It has: {', '.join(labels) or 'none'}.")


def snooze(workspace: Workspace, notice_id: int, when: str, now: float) -> Accepted:
    moment = reminders.snooze(workspace, inbox.find(workspace, notice_id), when, now)
    return Accepted(f"It comes again {format_time(moment, workspace.config.zone)}.")


def _start(workspace: Workspace, notice: Notice, button: StoredButton, now: float, channel: str | None) -> Accepted:
    ledger = workspace.ledger
    _require_open(workspace, button, button.label, now)
    if button.call and holds_secret(button.call, workspace.redactor()):
        raise ApxError(f"{button.label} did nothing: the call holds what is now a secret, so it cannot be shown whole.")
    _require_ready(workspace, routines.by_key(ledger, button.routine_key))
    buttons.press(ledger, button.id)
    answer_id = answers.add(
        ledger,
        button.routine_key,
        requests.add(ledger, button.routine_key, Origin.BUTTON, now),
        button.label,
        thread=_thread_of(workspace, notice),
        channel=channel or notice.channel,
        now=now,
        button_id=button.id,
    )
    return Accepted(f"{button.label}: you will hear how it ends.", answer_id)


def _mark_not_useful(workspace: Workspace, notice: Notice) -> Accepted:
    assert notice.run_id
    answers.mark_not_useful(workspace.ledger, notice.run_id)
    return Accepted(f"Marked as not useful. To hear no more from {notice.routine_name}, press {PAUSE}.")


def _require_open(workspace: Workspace, button: StoredButton, label: str, now: float) -> None:
    reason = why_closed(workspace, button, routines.by_key(workspace.ledger, button.routine_key), now)
    if reason and label == DECLINE and button.state == ButtonState.PRESSED:
        raise ApxError("It is too late to decline: it has been approved.")
    if reason:
        raise ApxError(f"{label} did nothing: {reason}.")


def _require_ready(workspace: Workspace, routine: AppliedRoutine) -> None:
    """Refuse now what the scheduler would leave waiting, since the owner expects an answer."""
    project = workspace.project(routine.project)
    require_trusted(workspace, project)
    require_runnable(workspace, project, routine)


def _thread_of(workspace: Workspace, notice: Notice) -> int:
    if notice.run_id:
        return answers.thread_of_run(workspace.ledger, notice.run_id)
    if notice.role == Role.RESPONSE:
        return NO_THREAD
    return notice.source_id


def _agent_routine(workspace: Workspace, first: Notice | None) -> AppliedRoutine | None:
    """Return the routine whose run began a chat, if it is still there and has an agent."""
    if first is None or first.run_id is None:
        return None
    for routine in routines.with_id(workspace.ledger, first.routine or ""):
        if routine.project == first.project and not routine.removed and ACTIONS[routine.action].uses_model:
            return routine
    return None
