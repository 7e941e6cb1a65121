"""OpenClaw, Hermes and the original APX."""

import json
import sqlite3
import time
from contextlib import closing
from datetime import UTC, datetime
from itertools import islice

import pytest
from croniter import croniter
from hypothesis import given
from hypothesis import strategies as st

from apx.importers import schedules, tools
from apx.importers.job import Job
from apx.setup.imports import offer_imports
from tests.support.apx import moment
from tests.support.models import call
from tests.support.prompter import Owner

FLOUR = {
    "id": "0001",
    "name": "Flour check",
    "enabled": True,
    "agentId": "shop",
    "schedule": {"kind": "cron", "expr": "15 7 * * 1-5", "tz": "Europe/Lisbon"},
    "sessionTarget": "isolated",
    "payload": {"kind": "agentTurn", "message": "Is flour low? Else NO_REPLY.", "timeoutSeconds": 90},
    "delivery": {"mode": "announce", "channel": "telegram", "to": "telegram:group:-100555:topic:3"},
    "failureAlert": False,
    "colour": "red",
    "state": {"nextRunAtMs": 1},
}
OVEN = {
    "id": "00aa",
    "name": "Oven log",
    "prompt": "Report overheating, else [SILENT].",
    "schedule": {"kind": "cron", "expr": "0 9 * * *"},
    "deliver": "telegram",
}
FRIDAY = {"name": "Till", "schedule": {"kind": "cron", "cron": "0 17 * * 5"}, "action": "agent", "prompt": "Sum up."}


def test_an_openclaw_job_keeps_its_slots_chat_and_limits_and_names_what_is_dropped(imports, apx):
    chat = {"type": "telegram", "token": "t", "chat_id": "-100555"}
    apx.configure(channels={"all": chat, "topic": chat | {"thread_id": 3}}, notify="all")
    [job] = imports("openclaw", {"version": 1, "jobs": [FLOUR]})

    assert job["keys"] == {
        "name": "Flour check",
        "enabled": "false",
        "schedule": "15 7 * * 1-5",
        "timezone": "Europe/Lisbon",
        "prompt": "Is flour low? Else SKIP.",
        "channel": "topic",
        "alert": "false",
        "timeout": "90s",
    }
    assert "`colour` is dropped" in job["notes"]
    assert "no agent `shop`" in job["notes"]
    assert "state" not in job["notes"]


def test_openclaws_database_is_read_while_open_and_left_as_it_was(imports):
    imports.file(".openclaw/cron/jobs.json", {"jobs": [FLOUR | {"name": "Stale"}]})
    file = imports.file(".openclaw/state/openclaw.sqlite", "")
    with closing(sqlite3.connect(file, isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = wal; CREATE TABLE cron_jobs (job_id, job_json, state_json);")
        rows = [("0001", json.dumps(FLOUR)), ("2", json.dumps(FLOUR | {"id": "2", "declarationKey": "memory-core:a"}))]
        database.executemany("INSERT INTO cron_jobs VALUES (?, ?, '{}')", rows)
        before = {path: path.stat().st_mtime_ns for path in file.parent.iterdir()}

        flour, upkeep = imports.run("openclaw")

        assert {path: path.stat().st_mtime_ns for path in file.parent.iterdir()} == before
    assert (flour["id"], upkeep["status"]) == ("flour-check", "skipped")
    assert imports("openclaw", [FLOUR])[0]["status"] == "already imported"


@pytest.mark.parametrize(
    ("schedule", "expected", "note"),
    [
        ({"kind": "cron", "expr": "30 0 18 L * ?"}, "0 18 L * *", "30 seconds earlier"),
        ({"kind": "cron", "expr": "0 9 8-14 * +MON"}, "0 9 * * mon#2", ""),
        ({"kind": "cron", "expr": "0 9 */2 * 1"}, "0 9 1-31/2 * 1", ""),
        ({"kind": "cron", "expr": "0 9 13 * +FRI"}, None, "no equal"),
        ({"kind": "cron", "expr": "0 * * * *", "staggerMs": 300000}, "0 * * * *", "up to 5m late"),
        ({"kind": "every", "everyMs": 7200000}, "every 2h", "other times"),
        ({"kind": "every", "everyMs": 120000}, "*/2 * * * *", "by the clock"),
        ({"kind": "at", "at": "2099-03-01T09:00"}, "once at 2099-03-01 09:00+00:00", ""),
        ({"kind": "at", "at": "2020-03-01T09:00Z"}, None, "has passed"),
        ({"kind": "stream"}, None, "no equal"),
    ],
)
def test_an_openclaw_schedule_has_the_same_slots_or_says_how_they_differ(imports, schedule, expected, note):
    [job] = imports("openclaw", [FLOUR | {"schedule": schedule}])
    assert (job["schedule"], note in job["notes"]) == (expected, True)


def test_an_interval_stays_in_step_with_its_job(imports, apx, clock):
    anchor = moment("2026-05-01T01:17") * 1000
    imports("openclaw", [FLOUR | {"schedule": {"kind": "every", "everyMs": 7_200_000, "anchorMs": anchor}}])
    imports("hermes", [OVEN | {"schedule": {"kind": "interval", "minutes": 90}, "next_run_at": "2027-01-04T10:05+01"}])

    for routine in ("flour-check", "oven-log"):
        apx.ok("routines", "on", routine)

    slots = [moment(routine["next"]) for routine in apx.json("routines")]
    assert slots == [moment("2027-01-04T09:17"), moment("2027-01-04T09:05")]


def test_active_hours_become_between(imports):
    hours = {"start": "08:00", "end": "24:00", "timezone": "Europe/Oslo"}
    [job] = imports("openclaw", [FLOUR | {"schedule": {"kind": "every", "everyMs": 6e5}, "activeHours": hours}])
    assert (job["keys"]["between"], job["keys"]["timezone"]) == ("08:00-23:59", "Europe/Oslo")


def test_an_announced_command_sends_what_it_prints(imports, apx):
    payload = {"kind": "command", "argv": ["sh", "-lc", "cat; echo ${#API_TOKEN}; basename $PWD"], "input": "Hi "}
    payload |= {"cwd": str(imports.home), "env": {"API_TOKEN": "abcdefghij"}}
    [job] = imports("openclaw", [FLOUR | {"payload": payload}])

    apx.ok("routines", "run", job["id"])

    assert (apx.notices(), job["secrets"]) == (["Hi 10\nuser"], ["openclaw-api-token"])


def test_a_model_with_another_effort_is_added_beside_the_one_that_is_set_up(imports, apx, workspace):
    apx.configure(models={"default": {"provider": "anthropic", "name": "big", "api_key": "secret://key"}})
    payloads = [{"model": "anthropic/small", "thinking": "low"}] * 2 + [{"model": "anthropic/big"}, {"model": "x/y"}]
    jobs = imports("openclaw", [FLOUR | {"payload": FLOUR["payload"] | payload} for payload in payloads])

    assert [job["keys"].get("model") for job in jobs] == ["small-low", "small-low", "default", None]
    added = workspace.config.models["small-low"]
    assert (added.name, added.effort, added.api_key) == ("small", "low", "secret://key")
    assert "{provider: x, name: y}" in jobs[3]["notes"]


def test_hermes_jobs_of_every_profile_get_its_zone_and_their_skills(imports, apx, clock):
    imports.file(".hermes/config.yaml", "timezone: 'Europe/Madrid'\n")
    imports.file(".hermes/skills/baking/ovens/SKILL.md", "Ask with token=abcdefghij\n")
    imports.file(".hermes/skills/baking/ovens/.env", "A=b\n")
    first = OVEN | {"skills": ["ovens"], "repeat": {"times": 5, "completed": 2}}
    imports.file(".hermes/cron/jobs.json", {"jobs": [first]})
    imports.file(".hermes/profiles/work/cron/jobs.json", [OVEN | {"schedule": "30m", "monitor_url": "https://a.test/"}])

    oven, page = imports.run("hermes")

    assert oven["keys"]["prompt"] == "Load the skill `ovens`, and follow it.\nReport overheating, else SKIP."
    assert (oven["keys"]["timezone"], oven["keys"]["until"]) == ("Europe/Madrid", "2027-01-07")
    [skill] = (apx.home / "home/.apc/skills/ovens").iterdir()
    assert skill.read_text() == "Ask with token=secret://hermes-token\n"
    assert (page["id"], page["schedule"], page["keys"]["page"]) == ("oven-log-2", "every 30m", "https://a.test/")


def test_a_hermes_script_still_closes_the_gate(imports, apx):
    imports.file(".hermes/scripts/oven.sh", "cat reading  # It may end in wakeAgent.\n")
    imports.file(".hermes/cron/jobs.json", [OVEN | {"script": "oven.sh", "no_agent": True}])
    imports.run("hermes")

    for reading in ('fine\n{"wakeAgent": false}\n', "", "too hot\n"):
        imports.file(".hermes/scripts/reading", reading)
        apx.ok("routines", "run", "oven-log")

    assert (apx.outcomes("oven-log"), apx.notices()) == (["skipped", "skipped", "notified"], ["too hot"])


def test_a_hermes_monitor_is_given_the_changes(imports):
    [job] = imports("hermes", [OVEN | {"monitor_script": "oven.py"}])
    assert (job["keys"]["call"], "{{changes}}" in job["keys"]["prompt"]) == ("changed", True)


def test_a_job_that_reads_anothers_output_follows_it_unless_it_would_run_more_often(imports, apx):
    daily = OVEN | {"id": "b", "name": "Daily", "schedule": "30 9 * * *", "context_from": ["00aa"]}
    weekly = OVEN | {"id": "c", "name": "Weekly", "schedule": "0 10 * * 1", "context_from": "00aa"}
    daily, weekly, _ = imports("hermes", [daily, weekly, OVEN | {"context_from": "00aa"}])

    assert (daily["keys"]["after"], "schedule" in daily["keys"]) == ("oven-log", False)
    assert (weekly["schedule"], "`context_from` is dropped" in weekly["notes"]) == ("0 10 * * 1", True)
    apx.ok("check", apx.home / "home")


@given(
    st.sampled_from(["0", "*/20", "5,35"]),
    st.sampled_from(["9", "*/6", "22-2", "8-17/4"]),
    st.sampled_from(["*", "1", "*/2", "10-20", "L"]),
    st.sampled_from(["*", "2", "*/3"]),
    st.sampled_from(["*", "1", "1-5", "*/2", "0,6"]),
)
def test_a_hermes_cron_has_the_slots_that_its_library_gives(minute, hour, date, month, weekday):
    expression = f"{minute} {hour} {date} {month} {weekday}"
    job = Job("a", "b", keys={"timezone": "UTC"})
    schedules.set_library_cron(job, expression, seconds_at=5)

    now = int(time.time())
    theirs = croniter(expression, datetime.fromtimestamp(now, UTC))
    ours = islice(schedules.slots_of(job).between(now + 1, float("inf")), 30)
    assert list(ours) == [theirs.get_next(float) for _ in range(30)]


def test_the_original_apxs_routines_keep_their_gates(imports, apx):
    def routine(name, skip_on, *pre):
        spec = {"text": f"{name}: {{{{pre_output}}}}"}
        keys = {"kind": "telegram", "schedule": "every:24h", "spec": spec, "pre_commands": pre}
        return keys | {"name": name, "skip_prompt_on": skip_on}

    routines = [
        routine("skips", "signal", "echo one", "echo APX_SKIP"),
        routine("speaks", None, "echo one", "echo two"),
        routine("down", "pre_success", "echo no; false"),
        routine("up", "pre_failure", "false"),
    ]
    imports.file(".apx/projects/7/routines.json", {"routines": routines})

    for job in imports.run("apx"):
        assert job["schedule"] == "every 1d"
        apx.ok("routines", "run", job["id"])

    assert apx.notices() == ["speaks: one\ntwo", "down: no"]


def test_the_second_version_of_the_original_apx_is_read_too(imports):
    shell = FRIDAY | {"action": "shell", "pre_command": "./sync.sh", "prompt": ""}
    till, sync, team = imports("apx", [FRIDAY | {"max_steps": 5, "anchor": True}, shell, FRIDAY | {"action": "relay"}])

    assert (till["keys"]["max_steps"], till["keys"]["anchor"]) == ("5", "true")
    assert (sync["keys"]["command"], "pre" in sync["keys"]) == ("./sync.sh", False)
    assert team["keys"]["action"] == "team"


ODD_VALUES = [None, True, -1, 1e300, 7, "", "x", "\0", "\ud800", "a\nb: c", [], [[]], ["x"], {}, {"kind": 3}]
RICH_JOBS = {
    "openclaw": FLOUR | {"activeHours": {"start": "08:00"}, "description": "d"},
    "hermes": OVEN | {"script": "a", "skills": ["a"], "repeat": {"times": 2}, "context_from": "z", "timezone": "UTC"},
    "apx": FRIDAY | {"spec": {"timeout_ms": 1, "agent": "a"}, "pre_commands": ["a"], "deliver_to": [], "max_steps": 1},
}


def with_each_odd_value(record):
    for key, value in record.items():
        inner = with_each_odd_value(value) if isinstance(value, dict) else []
        for odd in [*ODD_VALUES, *inner]:
            yield record | {key: odd}


@pytest.mark.parametrize("tool", RICH_JOBS)
def test_an_odd_value_in_any_field_costs_at_most_its_own_job(imports, apx, tool):
    records = [*ODD_VALUES, *with_each_odd_value(RICH_JOBS[tool])]
    outcomes = apx.json("import", tool, imports.file("source", records))

    assert len(outcomes) == len(records)
    assert all(outcome["notes"] for outcome in outcomes if outcome["status"] == "skipped")
    apx.ok("check", apx.home / "home")


def test_setup_offers_the_jobs_that_it_finds_until_they_are_imported(imports, apx, workspace, monkeypatch):
    monkeypatch.delitem(tools.TOOLS, "crontab")
    imports.file(".hermes/cron/jobs.json", [OVEN])

    offer_imports(workspace, Owner(("Import", True)))
    offer_imports(workspace, Owner())

    assert [routine["id"] for routine in apx.json("routines")] == ["oven-log"]


def test_an_imported_agent_gets_its_scripts_output_and_its_skill_and_can_stay_quiet(imports, apx, model):
    apx.configure(models={"default": model.config()})
    imports.file(".hermes/scripts/oven.sh", "echo oven at 300")
    imports.file(".hermes/skills/ops/tone/SKILL.md", "---\nname: tone\ndescription: Tone\n---\nBe terse.\n")
    imports.file(".hermes/cron/jobs.json", {"jobs": [OVEN | {"script": "oven.sh", "skills": ["tone"]}]})
    imports.run("hermes")
    model.script(call("load_skill", name="tone"), "Too hot.", "SKIP")

    runs = [apx.json("routines", "run", "oven-log") for _ in range(2)]

    assert [run["outcome"] for run in runs] == ["notified", "ran"]
    assert "oven at 300" in model.requests[0].prompt
    assert model.requests[1].results == ["Be terse."]
