"""Jobs from OpenClaw: its database, its older `jobs.json`, or what `openclaw cron list --all --json` prints."""

import os
import re
import shlex
from collections.abc import Iterator
from datetime import UTC
from pathlib import Path

from apx.importers import schedules
from apx.importers.commands import as_under_sh, change_folder, print_command, script_of
from apx.importers.job import NO_TIME_LIMIT, CannotImportError, Job, WantedChannel, WantedModel
from apx.importers.openclaw_database import is_database, read_database
from apx.importers.records import Record, files_in, jobs_of, read_list
from apx.schedule.durations import format_duration, parse_time_of_day
from apx.schedule.rules import Hours
from apx.system.clock import DAY, HOUR, MINUTE
from apx.system.text import one_line

TITLE = "OpenClaw"

_BOOKKEEPING = (
    *("created", "updated", "state", "status", "last", "next", "configRevision", "effectiveAgentId", "displayName"),
    *("scheduledToolPolicy", "deleteAfterRun"),
)
_OWN_UPKEEP = ("heartbeat:", "memory-core:", "skill-collection-review:")
_REASONS = {
    "trigger": "it is JavaScript. Until you write it again as `pre`, the routine acts at every slot",
    "pacing": "a routine cannot move its own slots",
    "fallbacks": "give the model a `fallback` in config.yaml",
    "failureDestination": "alerts go where its notices go",
    "bestEffort": "apx tries again until a notice is delivered",
    "lightContext": "an agent is always given little",
}


def read_jobs(path: Path | None) -> Iterator[Job]:
    for file in _job_files(path):
        records = read_database(file) if is_database(file) else read_list(file, "jobs")
        for job, record in jobs_of(records, file):
            if not job.refusal:
                with job.translation():
                    _translate(job, record)
            yield job


def _job_files(path: Path | None) -> list[Path]:
    if path is None:
        path = Path(os.environ.get("OPENCLAW_STATE_DIR") or "~/.openclaw").expanduser()
        if not path.is_dir():
            return []
    # A database that has jobs has taken over from the file.
    files = files_in(path, ["state/openclaw.sqlite", "openclaw.sqlite", "cron/jobs.json", "jobs.json"])
    if len(files) > 1 and is_database(files[0]) and not read_database(files[0]):
        return files[1:2]
    return files[:1]


def _translate(job: Job, record: Record) -> None:
    payload = record.section("payload")
    kind = payload.word("kind")
    if kind == "heartbeat" or record.text("declarationKey").startswith(_OWN_UPKEEP):
        raise CannotImportError("OpenClaw made this job for its own upkeep.")
    _set_schedule(job, record.section("schedule"))
    _set_hours(job, record.section("activeHours"))
    is_sent = _set_delivery(job, record.section("delivery"), payload)
    timeout = payload.number("timeoutSeconds")
    if timeout is not None:
        job.keys["timeout"] = format_duration(round(timeout) or NO_TIME_LIMIT)
    if kind in ("agentturn", "systemevent") or (not kind and payload.text("message", "text")):
        _set_agent(job, record, payload)
        if not is_sent:
            job.note_it_was_silent()
    elif kind == "command":
        _set_command(job, payload, is_sent=is_sent)
    elif kind == "script":
        raise CannotImportError("It is JavaScript that calls OpenClaw's tools. Write it again as a `shell` routine.")
    else:
        raise CannotImportError(f"apx does not know the payload `{one_line(kind)}`.")
    _set_session(job, record)
    failure_alert = record.value("failureAlert")
    if failure_alert is False:
        job.keys["alert"] = False
    elif failure_alert:
        job.drop("failureAlert", "apx alerts at the first failure, then after a day, three days, and weekly")
    record.ignore(*_BOOKKEEPING)
    record.drop_the_rest(job, _REASONS)


def _set_schedule(job: Job, schedule: Record) -> None:
    kind = schedule.word("kind")
    if kind == "cron":
        schedules.set_library_cron(job, schedule.text("expr", "cron"), seconds_at=0)
        schedules.set_zone(job, schedule.text("tz"))
        stagger = schedule.number("staggerMs")
        if stagger:
            job.note(f"It started up to {format_duration(max(1, round(stagger / 1000)))} late, and now starts on time.")
    elif kind == "every":
        anchor = schedule.number("anchorMs")
        known_slot = None if anchor is None else anchor / 1000
        schedules.set_interval(job, (schedule.number("everyMs") or 0) / 1000, known_slot)
    elif kind == "at":
        schedules.set_once(job, schedule.text("at", "atMs"), UTC)
    elif kind in ("on-exit", "stream"):
        raise CannotImportError(f"apx has no equal of an `{kind}` schedule. A webhook can start a routine.")
    else:
        raise CannotImportError("It has no schedule that apx knows: `cron`, `every` or `at`.")


def _set_hours(job: Job, hours: Record) -> None:
    start, end = hours.text("start"), hours.text("end")
    if not start and not end:
        return
    first, last = _second_of_day(start or "00:00"), _second_of_day(end or "24:00")
    if last - first == DAY:
        return
    # OpenClaw leaves the end out, and `between` includes it.
    job.keys["between"] = str(Hours(first, (last - MINUTE) % DAY))
    zone = hours.text("timezone", "tz")
    if zone in ("", "user", "local"):
        job.uses_machine_zone = "timezone" not in job.keys
    elif "timezone" not in job.keys and not job.uses_machine_zone:
        schedules.set_zone(job, zone)
    elif zone != job.keys.get("timezone"):
        job.drop("activeHours.timezone", "`between` is in the schedule's zone")


def _second_of_day(clock: str) -> int:
    if clock == "24:00":
        return DAY
    try:
        hour, minute = parse_time_of_day(clock)
    except ValueError as error:
        raise CannotImportError(str(error)) from None
    return hour * HOUR + minute * MINUTE


def _set_delivery(job: Job, delivery: Record, payload: Record) -> bool:
    """Return whether the job's output reached the owner. Older files say that in the payload."""
    mode = delivery.word("mode")
    channel = delivery.word("channel") or payload.word("channel", "provider")
    to, thread = delivery.text("to") or payload.text("to"), delivery.text("threadId")
    if mode == "webhook":
        job.drop("delivery", "to call a webhook, add a `post` command that sends `$APX_LLM_OUTPUT` with curl")
        return False
    if mode in ("none", "silent") or payload.switch("deliver") is False:
        return False
    if to.startswith("telegram:"):
        channel = "telegram"
    if channel not in ("", "last"):
        chat, _, topic = re.sub(r"^(telegram:|tg:)?(group:)?", "", to).partition(":")
        job.channel = WantedChannel(channel, chat if channel == "telegram" else to, thread or topic.rpartition(":")[2])
    return True


def _set_agent(job: Job, record: Record, payload: Record) -> None:
    job.set_prompt(payload.text("message", "text"))
    provider, slash, name = payload.text("model").partition("/")
    if not slash:
        provider, name = "", provider
    job.model = WantedModel(provider, name, effort=payload.word("thinking"))
    if record.word("agentId") != "main":
        job.agent = record.text("agentId")
    if payload.texts("toolsAllow") not in ([], ["*"]):
        job.drop("payload.toolsAllow", "those are OpenClaw's tools")


def _set_command(job: Job, payload: Record, *, is_sent: bool) -> None:
    argv, stdin, folder = payload.texts("argv"), payload.text("input"), payload.text("cwd")
    if not argv:
        raise CannotImportError("It has no command.")
    exports = job.set_variables(payload.variables("env"))
    if len(argv) == 3 and argv[0] == "sh" and argv[1] in ("-c", "-lc"):
        command = as_under_sh(job, argv[2], stdin=stdin or None)
        if argv[1] == "-lc":
            job.note("It no longer reads your ~/.profile. Put the variables that it needs under `env`.")
    else:
        command = job.as_command(shlex.join(argv))
        if stdin:
            command = f"{print_command(job, stdin)} | {command}"
    script = script_of(change_folder(folder) if folder else "", *exports, command)
    if is_sent:
        job.send_output_of(script)
    else:
        job.keys |= {"action": "shell", "command": script}


def _set_session(job: Job, record: Record) -> None:
    if record.word("sessionTarget") not in ("", "isolated"):
        job.drop("sessionTarget", "each run starts a chat of its own. `memory: true` keeps notes between runs")
    if record.word("wakeMode") not in ("", "now"):
        job.drop("wakeMode", "it runs at its slot")
