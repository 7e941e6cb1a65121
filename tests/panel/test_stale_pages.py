"""An action does what its page showed, or nothing."""

import json
import re
import time

from apx.extensions import catalog
from apx.extensions.paths import copy_path
from apx.notices import inbox


def shown_on(panel, path):
    return {"shown": re.search(r'name="shown" value="(\w+)"', panel.get(path).text)[1]}


def test_a_tasks_form_saves_only_what_was_changed_in_it(panel, apx):
    apx.ok("tasks", "add", "Quote", "--due", "2030-01-01", "--notes", "One\nTwo")
    form = panel.form("/tasks/1")
    apx.ok("tasks", "edit", 1, "--due", "2030-02-02", "--notes", "Newer")

    panel.ok("/tasks/1/save", form | {"title": "Send the quote"})
    assert list(panel.errors("/tasks/1/save", form | {"notes": "Mine", "waiting": "on"})) == ["notes"]

    (task,) = apx.json("tasks")
    assert (task["title"], task["due_day"], task["notes"]) == ("Send the quote", "2030-02-02", "Newer")
    assert not task["waiting"]


def test_a_task_that_was_closed_elsewhere_keeps_its_state(panel, apx):
    apx.ok("tasks", "add", "Quote")
    apx.ok("tasks", "done", 1)

    assert "has changed" in panel.errors("/tasks/1/state", {"state": "dropped", "shown": "open"})[""]
    assert "Quote Done" in panel.words("/tasks?view=closed")


def test_a_routine_that_has_changed_is_not_run_turned_on_or_deleted(panel, project, apx):
    file = project.routine("a", action="shell", command="echo one", enabled=False)
    apx.ok("apply")
    shown = shown_on(panel, "/routines/acme/a")
    project.routine("a", action="shell", command="echo two", enabled=False)
    assert "has edits that are not applied" in panel.words("/routines/acme/a")
    apx.ok("apply")

    for action in ("run", "switch", "remove"):
        assert "has changed" in panel.errors(f"/routines/acme/a/{action}", shown | {"on": "1"})[""]
    assert "enabled: false" in file.read_text()


def test_a_notice_that_has_gone_is_not_sent_again_from_a_stale_page(panel, apx, workspace, telegram):
    inbox.record(workspace, inbox.NewNotice("Run `apx inbox`", inbox.Kind.ALERT), time.time())
    apx.configure(channels={"phone": telegram.config()}, budget="off")
    assert "Send now" in panel.words("/inbox")
    assert "`" not in panel.words("/inbox")
    panel.ok("/inbox/1/resend", {"state": "inbox"})
    apx.ok("serve", "--once")

    assert "Already sent" in panel.errors("/inbox/1/resend", {"state": "inbox"})[""]
    assert "Already sent" in panel.errors("/inbox/resend-up-to/1")[""]
    apx.ok("serve", "--once")
    assert len(telegram.texts) == 1


def test_a_manual_followed_project_says_when_it_was_checked_and_checks_on_request(panel, project, apx, monkeypatch):
    project.routine("a", action="shell", command="echo one")
    project.commit()
    monkeypatch.chdir(project.folder.parent)
    apx.ok("apply", project.folder.as_uri(), "--name", "shop", "--manual")
    project.routine("a", action="shell", command="echo two")
    project.commit()
    assert re.search("No changes at the last check.*Last checked today", panel.words("/changes"))

    assert "has changes" in panel.ok("/changes/shop/check")["message"]

    project.folder.rename(project.folder.with_name("unreachable"))
    assert "echo two" in panel.words("/changes")


def test_an_edited_manifest_is_one_version_on_its_page_and_in_its_actions(panel, project, apx, workspace):
    template = {"name": "Morning", "schedule": "daily at 9", "prompt": "Old words"}
    manifest = {"id": "brief", "name": "Brief", "version": "1", "routines": [template]}
    apx.ok("extensions", "install", project.file("brief/apx-extension.json", json.dumps(manifest)).parent)
    old_form = panel.form("/extensions/brief") | {"project": "home"}
    manifest |= {"routines": [template | {"prompt": "New words"}], "secrets": [{"name": "key", "label": "Its key"}]}
    copy = copy_path(workspace, catalog.find(workspace, "brief")) / "apx-extension.json"
    copy.chmod(0o644)
    copy.write_text(json.dumps(manifest))

    words = panel.words("/extensions/brief")
    assert '- "prompt": "Old words" + "prompt": "New words"' in words
    assert "Its key Not set" in words
    assert "has changed" in panel.errors("/extensions/brief/add-routine", old_form)[""]
    shown = shown_on(panel, "/extensions/brief")
    panel.ok("/extensions/brief/set-key?name=key", shown | {"value": "correct horse"})
    panel.ok("/extensions/brief/add-routine", old_form | shown)
    assert apx.json("routines", "show", "morning")["prompt"] == "New words"


def test_a_removed_extensions_page_does_not_act_on_a_projects_with_that_id(panel, project, apx):
    manifest = json.dumps({"id": "brief", "name": "Brief", "version": "1"})
    source = project.file(".apc/extensions/brief/apx-extension.json", manifest).parent
    apx.ok("apply")
    apx.ok("extensions", "install", source)
    form = panel.form("/extensions/brief")
    panel.ok("/extensions/brief/remove")

    assert "no extension `brief`" in panel.errors("/extensions/brief/switch", form)[""]
    assert [each["on"] for each in apx.json("extensions")] == [False]


def test_mending_keeps_a_masked_line_and_refuses_a_file_that_has_changed(panel, project, apx):
    apx.ok("secrets", "set", "key", stdin="swordfish")
    apx.ok("apply")
    file = project.write("a.yaml", "acton: shell\ncommand: login swordfish\n")
    form = panel.form("/mend/acme/a.yaml")
    mended = form["text"].replace("acton", "action")
    save = "/mend/acme/a.yaml/save"

    assert "swordfish" not in mended
    assert "masked" in panel.errors(save, form | {"text": mended.replace("login", "enter")})["text"]
    assert "has changed" in panel.errors(save, {"text": mended, "version": "older"})[""]
    assert panel.get("/mend/acme/mcps.json").status_code == 404
    panel.ok(save, form | {"text": mended})
    assert file.read_text() == "action: shell\ncommand: login swordfish\n"
    assert len(apx.json("routines")) == 1


def test_mending_a_file_does_not_approve_a_manual_projects_changes(panel, project, apx):
    apx.ok("apply", "--manual")
    project.write("a.yaml", "acton: shell\ncommand: 'true'\n")

    form = panel.form("/mend/acme/a.yaml") | {"text": "action: shell\ncommand: 'true'\n"}
    panel.ok("/mend/acme/a.yaml/save", form)

    assert apx.json("routines") == []
    assert "Held: acme" in panel.words("/tasks")
