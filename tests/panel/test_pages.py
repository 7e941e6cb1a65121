import json
import re
import shutil
import time

import pytest

from apx.extensions import catalog
from apx.extensions.paths import copy_path
from apx.ledger import steps
from apx.notices import inbox
from apx.reconcile import apply
from apx.reconcile.remote import checkouts
from tests.support.apx import EXAMPLES

SECTIONS = ["/", "/agenda", "/inbox", "/tasks", "/changes", "/extensions", "/usage"]


def crawl(panel):
    """Every page that links lead to, by its address."""
    pages, queue = {}, [*SECTIONS]
    for path in queue:
        if path not in pages:
            answer = panel.get(path)
            assert answer.status_code == 200, path
            pages[path] = answer.text
            queue += re.findall(r'<a [^>]*href="(/[^"]*)"', answer.text)
    return pages


def test_empty_pages_say_what_to_do_next(panel):
    advice = ["Write the first one", "Give a routine a schedule", "Run now", "Add a task", "Edit a routine"]

    for path, words in zip(SECTIONS, [*advice, "Install your first", "Go to routines"], strict=True):
        assert words in panel.words(path)


def test_on_every_page_markup_stays_text_and_no_secret_is_sent(panel, project, apx, workspace):
    markup = "<img src=x onerror=alert(1)>\"'><script>alert(1)</script> swordfish&<42>"
    manifest = {"id": "odd", "name": markup, "version": "<script>", "description": markup}
    manifest |= {"secrets": [{"name": "key", "label": markup}]}
    manifest |= {"routines": [{"name": markup, "schedule": "every 1h", "prompt": markup}]}
    apx.ok("extensions", "install", project.file("odd/apx-extension.json", json.dumps(manifest)).parent)
    project.file("markup.txt", markup)
    project.routine(
        "<script>%41", name=markup, schedule="daily at 9", pre="cat markup.txt", action="message", text=markup
    )
    project.routine("asks", prompt=markup)
    project.routine("fails", action="shell", command="cat markup.txt >&2; exit 2", env={"A": markup})
    apx.ok("apply")
    apx.ok("tasks", "add", markup, "--person", markup, "--notes", markup)
    answer = f"**Bold** {markup} ![a](https://img.example/a.png) [b](javascript:alert(1)) [c](/tasks)"
    apx.ok("routines", "run", "<script>%41")
    for kind in steps.StepKind:
        steps.add_step(workspace.ledger, 1, kind, markup, answer, time.time())
    inbox.record(workspace, inbox.NewNotice(answer, inbox.Kind.ORDINARY, markdown=True), time.time())
    apx("routines", "run", "fails")
    project.routine("new", action="shell", command=markup)
    project.routine("fails", **{markup: "x"})
    # Set last, so that what the ledger holds has not been masked already.
    apx.ok("extensions", "secret", "odd", "key", stdin="swordfish&<42>")

    pages = crawl(panel)

    assert {"/runs/1", "/runs/2", "/tasks/1", "/extensions/odd", "/edit/acme/%3Cscript%3E%2541"} <= pages.keys()
    for path, page in pages.items():
        assert not re.search(r'<img src=x|<script>|src="http|href="javascript|swordfish| style=', page), path
    for path in ("/runs/1", "/inbox"):
        assert "<strong>Bold</strong> &lt;img" in pages[path]
        assert ">c</a>" not in pages[path]


def test_a_manifests_link_cannot_be_a_script(panel, project):
    manifest = {"id": "a", "name": "A", "version": "1", "secrets": [{"name": "k", "label": "K", "url": "javascript:x"}]}
    folder = project.file("a/apx-extension.json", json.dumps(manifest)).parent

    assert "apx-extension.json" in panel.errors("/extensions/review", {"source": str(folder)})["source"]


def test_what_is_not_there_gets_a_clear_page(panel):
    for path in ("/runs/7", f"/runs/{10**30}", "/routines/no", "/edit/home/no", "/tasks/7", "/extensions/no", "/no"):
        answer = panel.get(path)
        assert (answer.status_code, "There is no" in answer.text) == (404, True), path
    assert {panel.get(f"/inbox?page={page}&state=x").status_code for page in ("0", "-1", "x", "²", "9" * 99)} == {200}


def test_many_routines_are_paged_searched_and_laid_out_over_the_week(panel, project, apx):
    for number in range(60):
        project.routine(f"r{number:02}", action="shell", command="true", schedule="daily at 12:00")
    project.routine("often", name="Zebra", action="shell", command="true", schedule="every 5m")
    apx.ok("apply")

    assert panel.words("/").count("Run now") == 50
    assert 'href="?q=r&amp;page=2"' in panel.get("/?q=r").text
    assert panel.words("/?page=2").count("Run now") == 11
    assert panel.words("/?q=ZEB").count("Run now") == 1
    assert panel.words("/agenda").count("and 35 more") in (6, 7)
    assert "Several times a day Zebra Every 5 minutes" in panel.words("/agenda")


def test_the_agenda_keeps_apart_routines_whose_words_are_alike_but_whose_slots_differ(panel, project, apx, clock):
    for name, zone in (("here", "UTC"), ("twin", "UTC"), ("away", "Asia/Tokyo")):
        project.routine(name, action="shell", command="true", schedule="tue at 12:00", timezone=zone)
    apx.ok("apply")

    assert "Tomorrow 5 Jan 03:00 away 12:00 here 12:00 twin Wednesday" in panel.words("/agenda")
    assert "Tue at 12:00 (Asia/Tokyo)" in panel.words("/routines/acme/away")


def test_a_long_transcript_shows_its_two_ends_until_asked(panel, project, apx, workspace):
    project.routine("a", action="message", text="Hi")
    apx.ok("apply")
    apx.ok("routines", "run", "a")
    for number in range(130):
        steps.add_step(workspace.ledger, 1, steps.StepKind.NOTE, "", f"n{number}", time.time())
    every = [f"n{number}" for number in range(130)]

    assert " ".join([*every[:20], "Show 10 more steps", *every[30:]]) in panel.words("/runs/1")
    assert " ".join(every) in panel.words("/runs/1?whole=1")


def test_a_routine_is_switched_paused_given_its_secret_and_deleted(panel, project, apx):
    file = project.routine("a", action="shell", command="true", schedule="every 1h", webhook="secret://hook")
    apx.ok("apply")

    panel.ok("/routines/acme/a/switch", {"on": ""})
    assert "enabled: false" in file.read_text()
    panel.ok("/routines/acme/a/switch", {"on": "1"})
    panel.ok("/routines/acme/a/pause")
    assert "Paused" in panel.words("/routines/acme/a")
    panel.ok("/routines/acme/a/resume")
    assert apx.json("routines")[0]["next"]
    assert "Not set" in panel.words("/routines/acme/a")
    panel.ok("/secrets/hook", {"value": "correct horse"})
    assert "Not set" not in panel.words("/routines/acme/a")
    panel.ok("/routines/acme/a/run")
    assert "Waiting to start" in panel.words("/")
    assert "already running" in panel.errors("/routines/acme/a/run")[""]
    panel.ok("/routines/acme/a/remove")

    assert not file.exists()
    assert "has been removed" in panel.words("/routines/acme/a")


def test_a_followed_project_cannot_be_edited(panel, project, apx, monkeypatch, tmp_path):
    project.routine("a", action="shell", command="true")
    project.commit()
    monkeypatch.chdir(tmp_path)
    apx.ok("apply", project.folder.as_uri(), "--name", "shop")

    assert not re.search("New routine|Edit", panel.words("/routines/shop"))
    assert "follows a git remote" in panel.words("/edit/shop/a")
    for path in ("/routines/shop/a/switch", "/routines/shop/a/remove"):
        assert "follows a remote" in panel.errors(path)[""]
    assert "Everything is applied" in panel.words("/changes")


def test_a_followed_projects_held_commit_is_applied_only_as_reviewed(panel, project, apx, workspace, monkeypatch):
    def push(command):
        project.routine("a", action="shell", command=command)
        project.commit()

    push("echo one")
    monkeypatch.chdir(project.folder.parent)
    apx.ok("apply", project.folder.as_uri(), "--name", "shop", "--manual")
    push("echo two")
    with checkouts.at_tip(workspace, workspace.project("shop")) as tip:
        apply.auto_apply(workspace, tip)
    assert "echo two" in panel.words("/changes")
    form = panel.form("/changes")

    push("echo three")
    assert "Review it again" in panel.errors("/changes/shop/apply", form)[""]
    panel.ok("/changes/shop/apply", panel.form("/changes"))

    assert apx.json("routines", "show", "shop/a")["command"] == "echo three"
    assert "No changes at the last check" in panel.words("/changes")


def test_a_mass_removal_is_applied_only_when_it_is_confirmed(panel, project, apx):
    files = [project.routine(name, action="shell", command="true") for name in "abc"]
    apx.ok("apply")
    for file in files:
        file.unlink()
    form = panel.form("/changes")

    assert "removes 3" in panel.errors("/changes/acme/apply", form)[""]
    assert "Review it again" in panel.errors("/changes/acme/apply", {"force": "on"})[""]
    panel.ok("/changes/acme/apply", form | {"force": "on"})
    assert apx.json("routines") == []


def test_another_branchs_changes_are_shown_with_no_apply_button(panel, project, apx):
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "theirs")
    project.routine("a", action="shell", command="echo theirs")

    assert "the checkout is on theirs" in panel.words("/changes")
    assert "reviewed" not in panel.form("/changes")


def test_a_task_is_added_edited_and_closed(panel, apx):
    blank = panel.form("/tasks")
    assert list(panel.errors("/tasks/add", blank | {"title": "Quote", "due": "whenever"})) == ["due"]
    panel.ok("/tasks/add", blank | {"title": "Quote", "due": "2020-01-02", "person": "Marta", "owed_by": "them"})
    assert "Quote Overdue Due Thu 2 Jan 2020 Marta owes you" in panel.words("/tasks?view=commitments")

    panel.ok("/tasks/1/save", panel.form("/tasks/1") | {"person": "", "waiting": "on"})
    (task,) = apx.json("tasks")
    assert (task["due_day"], task["person"], task["waiting"]) == ("2020-01-02", None, True)

    panel.ok("/tasks/1/state", {"state": "done"})
    assert "Quote" not in panel.words("/tasks")
    assert "Quote Done" in panel.words("/tasks?view=closed")


def test_the_inbox_shows_the_budget_and_cuts_a_long_notice_until_asked(panel, apx, workspace):
    apx.configure(channels={"phone": {"type": "telegram", "token": "secret://unset", "chat_id": 1}})
    inbox.record(workspace, inbox.NewNotice("word " * 1000 + "THE END", inbox.Kind.ORDINARY), time.time())

    assert "Messages today 0 of 6" in panel.words("/inbox")
    assert "THE END" not in panel.words("/inbox")
    assert "THE END" in panel.words("/inbox?whole=1&state=pending")
    panel.ok("/inbox/1/resend")
    assert "no notice 2" in panel.errors("/inbox/2/resend")[""]


@pytest.fixture
def reviews(panel, apx):
    """The page of an extension that has its key and is on."""
    apx.ok("extensions", "install", EXAMPLES / "extensions" / "github-reviews")
    here = "/extensions/github-reviews"
    panel.ok(f"{here}/set-key?name=token", {"value": "ghp-very-private"})
    panel.ok(f"{here}/switch", {"on": "1"})
    assert apx.json("extensions")[0]["on"]
    return here


def test_clearing_a_key_turns_the_extension_off_until_it_has_one(panel, apx, reviews):
    assert "is off" in panel.ok(f"{reviews}/clear-key?name=token")["message"]

    assert "Not set" in panel.words(reviews)
    assert "needs its keys" in panel.ok(f"{reviews}/switch", {"on": "1"})["message"]
    assert not apx.json("extensions")[0]["on"]


def test_a_damaged_extension_is_read_again_or_removed_with_its_keys(panel, apx, workspace, reviews):
    copy = copy_path(workspace, catalog.find(workspace, "github-reviews"))
    shutil.rmtree(copy)
    assert re.search("Re-read Remove .* is damaged.* Re-read restores it", panel.words(reviews))
    assert not apx.json("extensions")[0]["on"]

    panel.ok(f"{reviews}/reread")
    assert "What it brings" in panel.words(reviews)

    copy = copy_path(workspace, catalog.find(workspace, "github-reviews"))
    (copy / "apx-extension.json").unlink()
    assert panel.ok(f"{reviews}/remove")["location"] == "/extensions"
    assert (apx.json("extensions"), copy.exists()) == ([], False)
    assert "ghp-very-private" not in workspace.redactor().values
