"""The chat's commands. Each returns its response, or raises an ApxError before it has written anything."""

import math
import re
import time
from collections.abc import Callable
from typing import NamedTuple

from apx.errors import UsageError
from apx.notices import reminders
from apx.notices.channels.receiver import Message
from apx.replies import actions
from apx.scheduler.manual import enqueue_run
from apx.system.clock import format_time
from apx.system.text import did_you_mean, pluralize
from apx.tasks.due import parse_end
from apx.timetable.pause import pause, resume
from apx.workspace import Workspace


class Command(NamedTuple):
    description: str
    handle: Callable[[Workspace, str, Message], str | None]


def run_chat_command(workspace: Workspace, message: Message) -> str | None:
    """Carry out a message that starts with a slash."""
    word, *rest = message.text.split(maxsplit=1)
    # In a group, a client adds the bot's name to a command.
    name = word.removeprefix("/").partition("@")[0].lower()
    if name == "start":
        name = "help"
    if name not in COMMANDS:
        raise UsageError(f"There is no command /{name}.{did_you_mean(name, COMMANDS)} /help lists them.")
    return COMMANDS[name].handle(workspace, "".join(rest).strip(), message)


def _status(workspace: Workspace, argument: str, message: Message) -> str:
    from apx.status import describe_next_slot, describe_pauses, gather_status

    status, zone = gather_status(workspace), workspace.config.zone
    lines = [f"{pluralize(sum(status.routine_counts.values()), 'routine')} on {workspace.config.machine}."]
    if status.next_slot:
        lines.append(f"The {describe_next_slot(status.next_slot, zone)}.")
    lines += [f"Running: {run.project}/{run.routine}" for run in status.running]
    if status.pauses:
        lines.append(f"Paused: {describe_pauses(status.pauses, zone)}")
    lines += [f"{need.heading}: {need.text}" for need in status.needs_you] or ["Nothing needs you."]
    return "\n".join(lines)


def _run(workspace: Workspace, address: str, message: Message) -> str:
    if not address:
        raise UsageError("Say which routine, like `/run low-stock`.")
    routine = workspace.routine(address)
    enqueue_run(workspace, routine, message.channel)
    return f"Running {routine.address}. You will hear how it ends."


def _pause(workspace: Workspace, argument: str, message: Message) -> str:
    zone = workspace.config.zone
    # A phone's keyboard may turn the two hyphens of `--until` into a dash.
    target, *until = re.split(r"(?:^|\s+)(?:--|—)?until\b", argument, maxsplit=1, flags=re.IGNORECASE)
    end = parse_end(until[0].strip(), message.sent, zone) if until else math.inf
    pause(workspace, target or None, end, time.time())
    end_text = format_time(end, zone) if until else "/resume"
    return f"Paused {target or 'every project'} until {end_text}."


def _resume(workspace: Workspace, target: str, message: Message) -> str:
    resume(workspace, target or None, time.time())
    return f"Resumed {target or 'everything'}."


def _remind(workspace: Workspace, sentence: str, message: Message) -> str:
    zone = workspace.config.zone
    # `tomorrow` counts from when it was written, which may be hours ago if apx was off.
    when, text = reminders.split_when(sentence, message.sent, zone)
    moment = reminders.remind(workspace, when, text, message.sent, message.channel)
    return f"I will remind you {format_time(moment, zone)}: {text}"


def _reply(workspace: Workspace, argument: str, message: Message) -> None:
    number, _, text = argument.partition(" ")
    if not number.isdecimal() or len(number) > 18:
        raise UsageError("Give the notice's number first, like `/reply 12 why is that?`.")
    actions.reply(workspace, int(number), text, time.time(), quoted=message.quoted, channel=message.channel)


def _help(workspace: Workspace, argument: str, message: Message) -> str:
    lines = [f"/{name}: {command.description}" for name, command in COMMANDS.items()]
    return "\n".join(["Reply to a notice to ask its agent, or just write, and Home's agent answers.", *lines])


COMMANDS = {
    "status": Command("What is running, and what needs you", _status),
    "run": Command("Run a routine now", _run),
    "pause": Command("Pause a routine, a project or everything: /pause until monday", _pause),
    "resume": Command("End a pause", _resume),
    "remind": Command("Set a reminder: /remind tomorrow 9:00 call Ana", _remind),
    "reply": Command("Answer a notice by its number", _reply),
    "help": Command("List these commands", _help),
}
