"""Routines from the original APX: version 1's `routines.json`, and version 2's records."""

import re
from collections.abc import Iterator
from pathlib import Path

from apx.importers import schedules
from apx.importers.commands import as_under_sh, script_of
from apx.importers.job import CannotImportError, Job, WantedChannel
from apx.importers.records import Record, files_in, jobs_of, read_list
from apx.schedule.durations import format_duration, parse_duration
from apx.system.clock import MINUTE
from apx.system.text import one_line

TITLE = "the original APX"

_ACTIONS = {
    **dict.fromkeys(("exec_agent", "super_agent", "agent"), "agent"),
    **dict.fromkeys(("telegram", "message"), "message"),
    "shell": "shell",
    "watch": "watch",
    "relay": "team",
}
# Version 1 says when the model is not called.
_CALLS = {"pre_failure": "succeeds", "pre_success": "fails", "always": "never", "never": "always"}
_SIGNAL_GATE = '[[ $output == *APX_SKIP* ]] || echo "${output:-(no output)}"'
_BOOKKEEPING = ("origin", "last_", "next_", "created_", "updated_", "project_id")
_REASONS = {
    "allowed_tools": "grant what it needs under `tools`",
    "permission_mode": "grant what it needs under `tools`",
    "types": "a watch looks for every kind of signal",
}


def read_jobs(path: Path | None) -> Iterator[Job]:
    if path is None:
        path = Path("~/.apx").expanduser()
        if not path.is_dir():
            return
    for file in files_in(path, ["projects/*/routines.json"], ["routines.json", "*.routines.json"], ["*/routines.json"]):
        for job, record in jobs_of(read_list(file, "routines"), file):
            if not job.refusal:
                with job.translation():
                    _translate(job, record)
            # Its ids are not unique across projects.
            job.source_id = ""
            yield job


def _translate(job: Job, record: Record) -> None:
    kind = record.word("kind", "action") or "agent"
    if kind == "heartbeat":
        raise CannotImportError("It only shows that APX is alive. For that, set `heartbeat` in config.yaml.")
    if kind not in _ACTIONS:
        raise CannotImportError(f"apx does not know the kind `{one_line(kind)}`.")
    action = _ACTIONS[kind]
    spec = record.section("spec")
    _set_schedule(job, record)
    pre = [*record.texts("pre_commands"), *record.texts("pre_command")]
    if action == "shell":
        command = spec.text("command", "cmd")
        if not command and not pre:
            raise CannotImportError("It has no command.")
        job.keys |= {"action": "shell", "command": as_under_sh(job, command or pre.pop())}
    elif action == "message":
        job.set_message(spec.text("text") or record.text("prompt"))
    else:
        _set_agent(job, record, spec, action)
    _set_gate(job, record, [as_under_sh(job, command) for command in pre if command.strip()])
    post = [*record.texts("post_commands"), *record.texts("post_command")]
    job.keys["post"] = script_of(*(as_under_sh(job, command) for command in post))
    if job.keys.keys() & {"pre", "command"} or post:
        job.note("Its commands run in the folder of the project that it is imported into.")
    timeout = spec.number("timeout_ms")
    if timeout:
        job.keys["timeout"] = format_duration(max(1, round(timeout / 1000)))
    if action != "shell":
        job.keys["anchor"] = any([record.switch("anchor"), spec.switch("anchor")]) or None
        _set_delivery(job, record)
    record.ignore(*_BOOKKEEPING)
    record.drop_the_rest(job, _REASONS)


def _set_schedule(job: Job, record: Record) -> None:
    next_slot = schedules.recorded_slot(record.text("next_run_at"))
    schedules.set_zone(job, "")
    if isinstance(record.value("schedule"), dict):
        schedule = record.section("schedule")
        kind, value = schedule.word("kind"), schedule.text("cron", "at")
        if kind == "every":
            schedules.set_interval(job, (schedule.number("minutes") or 0) * MINUTE, next_slot)
            return
    else:
        match = re.fullmatch(r"(every|once|cron|manual)?[:\s]*(.*)", record.word("schedule") or "manual", re.DOTALL)
        assert match
        kind, value = match[1] or "cron", match[2]
    match kind:
        case "cron":
            schedules.set_library_cron(job, value, seconds_at=0)
        case "once":
            schedules.set_once(job, value, schedules.zone_of(job))
        case "manual":
            schedules.set_schedule(job, "manual")
        case "every":
            try:
                schedules.set_interval(job, parse_duration(value), next_slot)
            except ValueError as error:
                raise CannotImportError(str(error)) from None
        case _:
            raise CannotImportError("It has no schedule that apx knows: `cron`, `every`, `once` or `manual`.")


def _set_agent(job: Job, record: Record, spec: Record, action: str) -> None:
    prompt = spec.text("prompt") or record.text("prompt")
    if action != "agent":
        job.keys["action"] = action
    if prompt or action == "agent":
        job.set_prompt(prompt)
    job.agent = spec.text("agent") or record.text("agent_id")
    steps = record.number("max_steps")
    if steps:
        job.keys["max_steps"] = int(steps)


def _set_gate(job: Job, record: Record, commands: list[str]) -> None:
    skip_on = record.word("skip_prompt_on")
    if not skip_on and record.value("pre_commands"):
        skip_on = "signal"
    if skip_on not in ("", "signal", *_CALLS):
        raise CannotImportError(f"apx does not know `skip_prompt_on: {one_line(skip_on)}`.")
    call = record.word("call_model") or _CALLS.get(skip_on, "always")
    if commands and skip_on == "signal":
        job.keys["pre"] = script_of("output=$(", *(f"  {line}" for line in commands), ")", _SIGNAL_GATE)
        call = "output"
    elif commands:
        job.keys["pre"] = script_of(*commands)
    if len(commands) > 1 and call in ("fails", "succeeds"):
        job.note(f"`call: {call}` judges only the last of its `pre` commands.")
    if call == "never" or (commands and call != "always"):
        job.keys["call"] = call


def _set_delivery(job: Job, record: Record) -> None:
    targets = record.texts("deliver_to")
    if record.value("deliver_to") in ([], ["none"]):
        job.note_it_was_silent()
    elif targets:
        job.channel = WantedChannel(targets[0].lower())
    if len(targets) > 1:
        job.drop("deliver_to", "a routine has one channel, so only the first is kept")
