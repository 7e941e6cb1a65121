import asyncio
from datetime import UTC, datetime

import pytest

from apx.ledger import projects, routines
from apx.ledger.projects import Project
from apx.spec.routine import Watch
from apx.system.approved_scripts import ApprovedScripts
from apx.system.clock import DAY, HOUR
from apx.tasks import signals_scan, store
from apx.tasks.store import TaskState

NOW = datetime(2027, 1, 6, 10, tzinfo=UTC).timestamp()


@pytest.fixture
def acme(workspace, project):
    return projects.save(workspace.ledger, Project(0, "acme", project.folder, "acme"))


@pytest.fixture
def scan(workspace):
    """Scans some time after NOW, marks what it found as told, and gives the kinds."""
    home = workspace.project("home")
    declared = routines.DeclaredRoutine("watch", "", "", ApprovedScripts(), "watch", True, "manual", None, "", "{}")
    routines.put(workspace.ledger, home.key, [declared], NOW)

    def scan(seconds, project=home, **rules):
        rules = Watch.model_validate({"quiet_project": "3000d"} | rules)
        findings = asyncio.run(
            signals_scan.scan(workspace, project, workspace.routine("watch").key, rules, NOW + seconds)
        )
        findings.mark_told(workspace.ledger)
        return [signal.kind.name.lower() for signal in findings.new]

    return scan


def test_a_commitment_is_new_when_coming_due_again_when_overdue_and_again_after_a_week(workspace, acme, scan):
    store.add(workspace, acme, "Send the quote", person="Ana", due="in 72 hours", now=NOW)

    scans = [scan(hours * HOUR) for hours in (23, 24, 26, 73, 75, 73 + 167, 73 + 168)]
    assert scans == [[], ["coming_due"], [], ["overdue"], [], [], ["overdue"]]


def test_a_plain_task_is_told_only_once_its_day_has_ended(workspace, acme, scan):
    store.add(workspace, acme, "Pay", due="today", now=NOW)

    assert [scan(14 * HOUR - 2), scan(14 * HOUR)] == [[], ["overdue"]]


def test_a_new_due_date_makes_it_new_and_a_new_title_does_not(workspace, acme, scan):
    task = store.add(workspace, acme, "Send the quote", person="Ana", due="today", now=NOW)
    scan(0)
    store.edit(workspace, task.id, title="Send the new quote", now=NOW)
    assert scan(1) == []

    store.edit(workspace, task.id, due="tomorrow", now=NOW)
    assert scan(2) == ["coming_due"]


def test_a_closed_task_is_silent_and_is_new_again_when_reopened(workspace, acme, scan):
    task = store.add(workspace, acme, "Pay", due="yesterday", now=NOW)
    scans = [scan(0)]
    for state in (TaskState.DONE, TaskState.OPEN):
        store.set_state(workspace, [task.id], state, NOW)
        scans.append(scan(1))

    assert scans == [["overdue"], [], ["overdue"]]


def test_waiting_counts_from_the_last_touch(workspace, acme, scan):
    task = store.add(workspace, acme, "Approve the order", waiting=True, now=NOW)
    assert [scan(47 * HOUR), scan(48 * HOUR), scan(50 * HOUR)] == [[], ["waiting"], []]

    store.edit(workspace, task.id, notes="Seen", now=NOW + 3 * DAY)
    assert [scan(4 * DAY), scan(4 * DAY, waiting="1d")] == [[], ["waiting"]]


def test_a_project_is_quiet_when_it_has_open_tasks_and_neither_they_nor_git_move(
    workspace, acme, project, scan, monkeypatch
):
    assert scan(7 * DAY, quiet_project="7d") == []
    store.add(workspace, acme, "Someday", now=NOW)
    project.file("notes.md", "Work")
    monkeypatch.setenv("GIT_COMMITTER_DATE", f"{NOW + 3 * DAY:.0f} +0000")
    project.commit()

    assert [scan(days * DAY, quiet_project="7d") for days in (9, 10, 11)] == [[], ["quiet"], []]


def test_a_projects_watch_sees_only_that_project(workspace, acme, scan):
    store.add(workspace, workspace.project("home"), "Pay", due="yesterday", now=NOW)

    assert [scan(0, acme), scan(0)] == [[], ["overdue"]]


def test_a_long_list_is_told_in_turns_and_reminders_keep_nothing_out(workspace, acme, scan, monkeypatch):
    monkeypatch.setattr(signals_scan, "MAX_SIGNALS_PER_SCAN", 2)
    for title in "ab":
        store.add(workspace, acme, title, due="yesterday", now=NOW)
    store.add(workspace, acme, "c", due="today", person="Ana", now=NOW)

    assert [scan(0), scan(HOUR, remind="1h")] == [["overdue", "overdue"], ["coming_due", "overdue"]]


def test_a_clock_that_was_a_year_ahead_does_not_silence_a_signal(workspace, acme, scan):
    store.add(workspace, acme, "Pay", due="tomorrow", now=NOW)

    assert [scan(365 * DAY), scan(2 * DAY)] == [["overdue"], ["overdue"]]
