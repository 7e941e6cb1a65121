"""Jobs from Hermes, those of its profiles too."""

import os
import re
import shlex
import time
from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime
from itertools import islice
from pathlib import Path

from apx.errors import ApxError
from apx.importers import schedules
from apx.importers.commands import change_folder, script_of
from apx.importers.job import CannotImportError, Job, WantedChannel, WantedModel
from apx.importers.records import Record, files_in, jobs_of, read_list, read_text
from apx.schedule.durations import parse_duration
from apx.system.clock import MINUTE, WEEK

TITLE = "Hermes"

_BOOKKEEPING = (
    *("created_", "updated_", "next_", "last_", "paused_", "schedule_display", "monitor_state", "profile"),
    *("provider_snapshot", "model_snapshot", "run_claim", "fire_claim", "failure_streak", "display"),
)
_REASONS = {
    "enabled_toolsets": "those are Hermes's tools",
    "workdir": "an agent works in its routine's project. Import into that project with --project",
    "attach_to_session": "each run starts a chat of its own",
    "failure_deliver": "alerts go where its notices go",
}
_WAKE_GATE = """tail -n 1 <<< "$output" | grep -Eq '"wakeAgent": *false' || echo "$output\""""
_MAX_REPEATS = 10_000


def read_jobs(path: Path | None) -> Iterator[Job]:
    if path is None:
        path = Path(os.environ.get("HERMES_HOME") or "~/.hermes").expanduser()
        if not path.is_dir():
            return
    for file in files_in(path, ["cron/jobs.json", "profiles/*/cron/jobs.json"], ["jobs.json"]):
        folder = file.absolute().parent
        home = folder.parent if folder.name == "cron" else folder
        zone = _configured_zone(home)
        pairs = list(jobs_of(read_list(file, "jobs"), file))
        for job, record in pairs:
            if not job.refusal:
                with job.translation():
                    _translate(job, record, home, zone)
        by_id = {job.source_id: job for job, _ in pairs}
        for job, record in pairs:
            if not job.refusal:
                with job.translation():
                    _follow(job, [by_id.get(other) for other in record.texts("context_from")])
                    record.drop_the_rest(job, _REASONS)
            if job.source_id and home.parent.name == "profiles":
                # A profile that was cloned has the same ids.
                job.source_id = f"{home.name}/{job.source_id}"
            yield job


def _configured_zone(home: Path) -> str:
    """Return Hermes's zone, which it takes from a variable that its `.env` may set, or else from its config."""
    for name, setting in ((".env", r"(?:export +)?HERMES_TIMEZONE *="), ("config.yaml", "timezone *:")):
        with suppress(OSError, ApxError):
            match = re.search(rf"^{setting} *['\"]?([\w/+-]+)", read_text(home / name), re.MULTILINE)
            if match and match[1] != "null":
                return os.environ.get("HERMES_TIMEZONE") or match[1]
    return os.environ.get("HERMES_TIMEZONE", "")


def _translate(job: Job, record: Record, home: Path, zone: str) -> None:
    if record.word("state") == "completed":
        raise CannotImportError("It has finished.")
    schedules.set_zone(job, record.text("timezone") or zone)
    _set_schedule(job, record)
    _set_last_day(job, record.section("repeat"))
    if record.switch("catch_up") is False:
        job.keys["catch_up"] = "off"
    grace = record.number("grace_minutes")
    if grace:
        job.keys["catch_up"] = f"{max(1, round(grace))}m"
    is_sent = _set_delivery(job, record)
    script = record.text("script")
    if not record.switch("no_agent"):
        _set_agent(job, record, home)
        _set_input(job, record, home)
        if not is_sent:
            job.note_it_was_silent()
    elif not script:
        raise CannotImportError("It has neither an agent nor a script.")
    elif is_sent:
        job.send_output_of(_script_command(job, home, script, gated=True))
    else:
        job.keys |= {"action": "shell", "command": _script_command(job, home, script, gated=False), "timeout": "1h"}
    record.ignore(*_BOOKKEEPING)


def _set_schedule(job: Job, record: Record) -> None:
    next_slot = schedules.recorded_slot(record.text("next_run_at"))
    if isinstance(record.value("schedule"), str):
        _set_written_schedule(job, record.word("schedule"))
        return
    schedule = record.section("schedule")
    schedule.ignore("display")
    match schedule.word("kind"):
        case "cron":
            schedules.set_library_cron(job, schedule.text("expr"), seconds_at=5)
        case "interval":
            schedules.set_interval(job, (schedule.number("minutes") or 0) * MINUTE, next_slot)
        case "once":
            schedules.set_once(job, schedule.text("run_at"), schedules.zone_of(job))
        case _:
            raise CannotImportError("It has no schedule that apx knows: `cron`, `interval` or `once`.")


def _set_written_schedule(job: Job, text: str) -> None:
    if re.match(r"[0-9]{4}-[0-9]{2}-", text):
        schedules.set_once(job, text, schedules.zone_of(job))
        return
    if re.match(r"@|[0-9*]\S*(\s+\S+){4}", text):
        schedules.set_library_cron(job, text, seconds_at=5)
        return
    try:
        seconds = parse_duration(text.removeprefix("every "))
    except ValueError:
        schedules.set_schedule(job, text)
        return
    schedules.set_interval(job, seconds)
    if not text.startswith("every "):
        job.note(f"`{text}` is read as every {text}. Older versions of Hermes ran it once.")


def _set_last_day(job: Job, repeat: Record) -> None:
    times, completed = repeat.number("times"), repeat.number("completed") or 0
    if not times or job.keys["schedule"].startswith(("once", "manual")):
        return
    left = int(times - completed)
    if left <= 0:
        raise CannotImportError("It has finished.")
    if left > _MAX_REPEATS:
        job.drop("repeat")
        return
    slots = list(islice(schedules.slots_of(job).between(time.time(), float("inf")), left))
    job.keys["until"] = datetime.fromtimestamp(slots[-1], schedules.zone_of(job)).date().isoformat()
    job.note(f"It had {left} of its runs left. apx does not count runs, so `until` is the day of the last of them.")


def _set_delivery(job: Job, record: Record) -> bool:
    """Return whether the job's output reached the owner."""
    origin = Record(record.value("origin") or {}, "origin.")
    targets = [target.strip() for text in record.texts("deliver") for target in text.split(",")]
    targets = [target for target in targets if target.lower() not in ("", "local")]
    if not targets:
        return False
    if len(targets) > 1:
        job.drop("deliver", "a routine has one channel, so only the first is kept")
    platform, chat, thread = [*targets[0].split(":", 2), "", ""][:3]
    if platform.lower() == "origin":
        platform, chat, thread = origin.text("platform"), origin.text("chat_id"), origin.text("thread_id")
    if platform:
        job.channel = WantedChannel(platform.lower(), chat, thread)
    return True


def _set_agent(job: Job, record: Record, home: Path) -> None:
    lines = []
    for name in dict.fromkeys([*record.texts("skills"), *record.texts("skill")]):
        short_name = name.rstrip("/").rpartition("/")[2]
        lines.append(f"Load the skill `{short_name}`, and follow it.")
        files = sorted((home / "skills").rglob("SKILL.md"))
        folders = [file.parent for file in files if file.parent.name == short_name]
        if folders:
            job.skills[short_name] = folders[0]
        else:
            job.note(f"The skill `{short_name}` is not in {home / 'skills'}. Put it in .apc/skills/.")
    prompt = record.text("prompt")
    if not prompt.strip() and not lines and record.text("script", "monitor_script", "monitor_url"):
        prompt = "Tell me what matters in this."
    job.set_prompt("\n".join([*lines, prompt]).strip())
    job.model = WantedModel(
        record.word("provider"), record.text("model"), record.text("base_url"), record.word("reasoning_effort")
    )


def _set_input(job: Job, record: Record, home: Path) -> None:
    url, monitor, script = record.text("monitor_url"), record.text("monitor_script"), record.text("script")
    if url:
        job.keys["page"] = job.credentials.extract_from_text(url)
    elif monitor:
        job.keys |= {"pre": _script_command(job, home, monitor, gated=False), "call": "changed"}
        job.keys["prompt"] += "\n\nWhat changed:\n{{changes}}\n"
    elif script:
        job.keys |= {"pre": _script_command(job, home, script, gated=True), "call": "output"}
    if script and (url or monitor):
        job.drop("script", "a routine has one input, and the monitor is kept")
    if "pre" in job.keys:
        job.note("Its command is a `pre`, which gets two minutes.")


def _script_command(job: Job, home: Path, script: str, *, gated: bool) -> str:
    """Return a command that runs a script where it is, since it may need the files beside it."""
    if "\0" in script:
        raise CannotImportError("Its script's name has a NUL character in it.")
    file = home / "scripts" / os.path.expanduser(script)
    folder = str(file.parent)
    if file.parent.is_relative_to(Path.home()):
        folder = f"~/{file.parent.relative_to(Path.home())}"
    command = f"bash {shlex.quote(file.name)}"
    if file.suffix.lower() not in (".sh", ".bash"):
        command = f"python3 {shlex.quote(file.name)}"
        job.note("Its script runs with your `python3`, which may lack the libraries that Hermes's had.")
    try:
        gated = gated and "wakeAgent" in read_text(file)
        job.note(f"Its script stays in {folder}. Move it to the project before you remove Hermes.")
    except (OSError, ApxError):
        job.note(f"Its script, {file}, cannot be read.")
    if gated:
        return script_of(change_folder(folder), f"output=$({command})", _WAKE_GATE)
    return script_of(change_folder(folder), command)


def _follow(job: Job, others: list[Job | None]) -> None:
    """Run a job after the one whose output it reads, if that leaves it running as often as it did."""
    if not others:
        return
    other = others[0]
    has_input = "pre" in job.keys or "page" in job.keys or "command" in job.keys
    if len(others) > 1 or has_input or other is None or other.refusal or _leads_to(other, job):
        job.drop("context_from", "`after` gives a routine the output of one other, and in place of its `pre`")
    elif abs(_runs_in_four_weeks(other) - _runs_in_four_weeks(job)) > 1:
        job.drop("context_from", "`after` would give it that output, but would change how often it runs")
    else:
        job.follows = other
        job.note(
            f"It runs right after `{other.name}`, whose output it reads, and no longer at `{job.keys['schedule']}`."
        )


def _leads_to(job: Job | None, other: Job) -> bool:
    while job is not None and job is not other:
        job = job.follows
    return job is other


def _runs_in_four_weeks(job: Job) -> int:
    now = time.time()
    return sum(1 for _ in schedules.slots_of(job).between(now, now + 4 * WEEK))
