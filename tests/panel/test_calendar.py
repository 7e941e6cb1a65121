import yaml


def test_the_editor_writes_calendar_rules_and_after(apx, project, panel):
    project.routine("backup", action="shell", command="true")
    file = project.routine("rent", action="message", text="Pay", after="backup", schedule=["daily at 9", "every 7h"])
    apx.ok("apply")
    assert panel.ok("/edit/acme/rent/save", panel.form("/edit/acme/rent"))["message"] == "Nothing has changed."
    form = panel.form("/edit/acme/rent") | {
        "schedule.mode": "monthly",
        "schedule.position": "last",
        "schedule.kind": "weekday",
        "schedule.other_times": "5pm",
        "between": "08:00-12:00",
        "except": "holidays ES, 2027-08-01..2027-08-31",
        "after.when": "failed",
    }

    coming = panel.ok("/edit/acme/rent/preview", form)["regions"]["next-runs"]
    panel.ok("/edit/acme/rent/save", form)

    assert (coming.count("09:00"), coming.count("17:00")) == (3, 0)
    assert yaml.safe_load(file.read_text()) == {
        "action": "message",
        "text": "Pay",
        "after": {"routine": "backup", "when": "failed"},
        "schedule": "last weekday of month at 09:00, 17:00",
        "between": "08:00-12:00",
        "except": ["holidays ES", "2027-08-01..2027-08-31"],
    }
    panel.ok("/edit/acme/rent/save", panel.form("/edit/acme/rent") | {"after.when": "succeeded"})
    assert yaml.safe_load(file.read_text())["after"] == "backup"


def test_the_editor_refuses_a_circle(apx, project, panel):
    file = project.routine("backup", action="shell", command="true")
    project.routine("report", action="message", text="Done", after="backup")
    apx.ok("apply")

    errors = panel.errors("/edit/acme/backup/save", panel.form("/edit/acme/backup") | {"after.routine": "report"})

    assert "makes a circle" in errors["after.routine"]
    assert "after" not in file.read_text()


def test_the_due_field_says_how_it_is_read(panel):
    assert panel.ok("/tasks/due", {"due": "1 march 2040 at 5"})["message"] == "Due Thu 1 Mar 2040 17:00"
    assert not panel.ok("/tasks/due", {"due": "1 m"})["message"]
