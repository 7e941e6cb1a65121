from datetime import UTC, datetime

import pytest
import time_machine

from apx.ledger import projects
from apx.ledger.projects import Project


@pytest.fixture(autouse=True)
def _wednesday():
    with time_machine.travel(datetime(2027, 1, 6, 10, tzinfo=UTC), tick=False):
        yield


def test_a_commitment_is_added_changed_closed_and_reopened(apx):
    added = apx.ok("tasks", "add", "Send", "the quote", "--due", "friday", "--person", "Ana")
    assert added.out == "#1 Send the quote (home; you owe Ana; due Fri 8 Jan)\n"

    edited = apx.ok("tasks", "edit", "#1", "--owed-by", "Them", "--due", "yesterday 17:00", "--notes", "By mail")
    assert edited.out == "#1 Send the quote (home; Ana owes you; overdue, was due Tue 5 Jan 17:00)\nBy mail\n"
    assert "overdue, Ana owes you" in apx.ok("tasks").out

    apx.ok("tasks", "done", 1)
    assert apx.json("tasks") == []
    assert [task["state"] for task in apx.json("tasks", "--all")] == ["done"]
    apx.ok("tasks", "reopen", 1)
    task = apx.json("tasks", "edit", 1, "--due", "", "--person", "")
    assert [task[key] for key in ("state", "due", "person", "owed_by", "notes")] == [
        "open",
        None,
        None,
        None,
        "By mail",
    ]


def test_a_due_day_ends_in_the_configs_zone(apx):
    apx.configure(timezone="Asia/Tokyo")

    assert apx.json("tasks", "add", "Pay", "--due", "2027-03-01")["due"] == "2027-03-01T23:59:59+09:00"


def test_a_project_sees_its_own_tasks_and_home_sees_all_soonest_first(apx, project, workspace):
    projects.save(workspace.ledger, Project(0, "acme", project.folder, "acme"))
    apx.ok("tasks", "add", "Undated")
    apx.ok("tasks", "add", "At home", "--project", "home", "--due", "friday", "--person", "Ana")
    apx.ok("tasks", "add", "Soon", "--due", "today")

    def titles(*options):
        return [task["title"] for task in apx.json("tasks", *options)]

    assert titles() == ["Soon", "Undated"]
    assert titles("-p", "home") == ["Soon", "At home", "Undated"]
    assert titles("-p", "home", "--commitments") == ["At home"]


def test_the_very_same_open_task_is_not_added_twice(apx):
    ids = [apx.json("tasks", "add", "Order flour", "--due", due)["id"] for due in ("friday", "2027-01-08", "monday")]

    assert ids == [1, 1, 2]


def test_secrets_and_escape_codes_do_not_get_through(apx, workspace):
    workspace.secrets.set("key", "hunter2-key")
    apx.ok("tasks", "add", "Rotate\nhunter2-key \x1b[2J")

    assert "Rotate [secret] \\x1b[2J" in apx.ok("tasks").out


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["add", " "], "needs a title"),
        (["add", "x" * 501], "500 characters at most"),
        (["add", "Pay", "--due", "soonish"], "not a date"),
        (["add", "Pay", "--owed-by", "them"], "name the other person"),
        (["add", "Pay", "--person", "Ana", "--owed-by", "us"], "`me` or by `them`"),
        (["done", 1, 10**30], "There is no task"),
        (["done", "one"], "Invalid value"),
        (["edit", 1], "Say what to change"),
        (["edit", 1, "--title", "New", "--due", "3/1"], "the day or the month first"),
    ],
)
def test_bad_input_gets_a_clear_error_and_changes_nothing(apx, arguments, words):
    before = [apx.json("tasks", "add", "Kept")]
    said = apx("tasks", *arguments)

    assert said.exit_code
    assert words in said.err
    assert apx.json("tasks", "--all") == before


def test_a_project_named_before_the_command_takes_a_new_task_and_moves_no_old_one(apx, project):
    project.routine("backup", action="shell", command="true")
    apx.ok("apply")

    assert apx.json("tasks", "--project", "home", "add", "Call the bank")["project"] == "home"
    assert apx("tasks", "--project", "acme", "edit", 1, "--due", "friday").exit_code == 2
    assert apx.json("tasks", "show", 1)["project"] == "home"
    assert apx.json("tasks", "edit", 1, "--move-to", "acme")["project"] == "acme"
