"""Which buttons a notice has now, and when one has lapsed. Listings import this module, so it stays light."""

import json
from collections.abc import Sequence
from functools import cache, partial
from typing import NamedTuple

from apx.ledger import answers, buttons, routines
from apx.ledger.buttons import ButtonState, ProposedCall, StoredButton
from apx.ledger.notices import Kind, Notice, Role
from apx.ledger.routines import AppliedRoutine
from apx.system.button_labels import DECLINE, LATER, NOT_USEFUL, PAUSE
from apx.system.clock import WEEK
from apx.workspace import Workspace

LIFETIME = WEEK

_PRESSED_ELSEWHERE = "was pressed on another notice about the same thing"
_CLOSED: dict[str, str] = {
    ButtonState.PRESSED: "it has been pressed already, and works once",
    ButtonState.DECLINED: "it was declined",
    ButtonState.RESTORED: "it lapsed when apx was restored from a backup",
    ButtonState.SHARED: f"it {_PRESSED_ELSEWHERE}",
}


class Button(NamedTuple):
    label: str
    stored_id: int | None = None
    """Its id in the ledger, for a routine's own button and for Approve and Decline."""


def available(workspace: Workspace, notices: Sequence[Notice], now: float) -> dict[int, list[Button]]:
    """Return the buttons that can be pressed now, by the id of their notice."""
    ledger = workspace.ledger
    stored = buttons.of_notices(ledger, [notice.source_id for notice in notices])
    marks = answers.marks_of(ledger, [notice.run_id for notice in notices if notice.run_id])
    routine_with = cache(partial(routines.by_key, ledger))
    result = {}
    for notice in notices:
        shown = []
        for button in stored.get(notice.source_id, ()):
            if not why_closed(workspace, button, routine_with(button.routine_key), now):
                shown.append(Button(button.label, button.id))
                if button.call:
                    shown.append(Button(DECLINE, button.id))
        is_settled = notice.role == Role.PROPOSAL and not shown
        if notice.role != Role.RESPONSE and not is_settled:
            shown.append(Button(LATER))
        if notice.run_id in marks and notice.kind != Kind.ALERT and notice.role is None:
            routine_key, is_marked = marks[notice.run_id]
            if not is_marked:
                shown.append(Button(NOT_USEFUL))
            elif not routine_with(routine_key).removed and routine_with(routine_key).paused_until <= now:
                shown.append(Button(PAUSE))
        result[notice.id] = shown
    return result


def describe_settled(workspace: Workspace, notices: Sequence[Notice], now: float) -> dict[int, str]:
    """Say what became of each closed proposal, and of buttons that were pressed elsewhere, by the notice's id."""
    stored = buttons.of_notices(workspace.ledger, [notice.source_id for notice in notices])
    result = {}
    for notice in notices:
        its_buttons = stored.get(notice.source_id, [])
        shared = [button.label for button in its_buttons if button.state == ButtonState.SHARED]
        if shared:
            result[notice.id] = " ".join(f"{label} {_PRESSED_ELSEWHERE}." for label in shared)
        elif notice.role == Role.PROPOSAL and its_buttons:
            (button,) = its_buttons
            reason = why_closed(workspace, button, routines.by_key(workspace.ledger, button.routine_key), now)
            if button.state == ButtonState.PRESSED:
                result[notice.id] = "It was approved."
            elif reason:
                result[notice.id] = f"{reason[0].upper()}{reason[1:]}."
    return result


def why_closed(workspace: Workspace, button: StoredButton, routine: AppliedRoutine, now: float) -> str | None:
    """Say why a button cannot be pressed, or return None if it can."""
    return _CLOSED.get(button.state) or why_lapsed(workspace, button, routine, now)


def why_lapsed(workspace: Workspace, button: StoredButton, routine: AppliedRoutine, now: float) -> str | None:
    if now >= button.expires:
        return "it lapsed after seven days"
    if routine.removed:
        return f"it lapsed when {routine.address} was removed"
    if fingerprint(workspace, routine, button.label, button.call) != button.fingerprint:
        return "it has lapsed, because the command, script or server that it would use has changed"
    return None


def add_routine_buttons(
    workspace: Workspace, notice_id: int, routine: AppliedRoutine, subject: str, now: float
) -> None:
    for label in json.loads(routine.spec).get("buttons", ()):
        digest = fingerprint(workspace, routine, label)
        buttons.add(workspace.ledger, notice_id, routine.key, label, None, digest, now + LIFETIME, subject)


def fingerprint(workspace: Workspace, routine: AppliedRoutine, label: str, call: ProposedCall | None = None) -> str:
    """Hash what a button or an approved call would use, as it is applied."""
    import hashlib

    spec = json.loads(routine.spec)
    tools = spec.get("tools", {})
    if call is None:
        used = _command_in_use(workspace, routine, spec.get("buttons", {}).get(label))
    elif call.entry not in tools.get("ask", ()):
        used = None
    elif call.server is None:
        used = _command_in_use(workspace, routine, tools.get("commands", {}).get(call.tool))
    else:
        used = _server_in_use(workspace, routine, call.server), tools.get("read"), tools.get("write")
    return hashlib.sha256(json.dumps(used).encode()).hexdigest()


def _command_in_use(workspace: Workspace, routine: AppliedRoutine, command: str | None) -> object:
    from apx.system import scripts

    if command is None:
        return None
    approved = scripts.for_command(routine.scripts, command)
    named = scripts.named_paths(workspace.project(routine.project).folder, approved.paths)
    hashes = [(path, digest) for path, digest in approved.hashes if path in named]
    return command, hashes, json.loads(routine.spec).get("env")


def _server_in_use(workspace: Workspace, routine: AppliedRoutine, name: str) -> object:
    from apx.ledger import extensions, servers

    declared = servers.of_project(workspace.ledger, routine.project_key).get(name)
    if declared:
        return declared.spec, declared.scripts.hashes
    suppliers = []
    for extension in extensions.enabled_for_project(workspace.ledger, routine.project_key):
        supplied = json.loads(extension.manifest).get("mcp", ())
        if name in supplied or name.removeprefix(f"{extension.id}-") in supplied:
            suppliers.append((extension.id, extension.fingerprint))
    return suppliers
