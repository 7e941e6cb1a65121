"""The owner's stories, in Chromium against a real `apx serve` where they need its watcher or its runs."""

import re
import shutil

from playwright.sync_api import expect

from tests.panel.browser.conftest import follow, press
from tests.support.apx import EXAMPLES, wait_for
from tests.support.models import ModelServer


def test_a_routine_made_with_the_day_picker_is_a_plain_file(sign_in, project):
    page = sign_in()
    follow(page, "acme")
    follow(page, "New routine")
    page.get_by_label("Name", exact=True).fill("Bins out")
    page.get_by_role("radio", name="Team update").check()
    assert page.locator(".choices label").last.evaluate("label => label.scrollWidth <= label.clientWidth")
    page.get_by_role("radio", name="Message").check()
    for day in ("Tuesday", "Wednesday", "Friday"):
        page.get_by_label(day).uncheck()
    page.get_by_label("Time of day").fill("20:30")
    expect(page.locator("#next-runs .pill")).to_have_text([re.compile("(Mon|Thu) .* 20:30")] * 3)
    expect(page.get_by_label("Prompt")).to_be_hidden()

    press(page, "Save")
    text = page.get_by_label("Text to send")
    expect(text).to_have_accessible_description(re.compile("is missing"))
    expect(text).to_be_focused()
    text.fill("Paper\nand glass")
    expect(page.get_by_role("alert")).to_have_count(0)
    page.get_by_label("Always arrives").check()
    expect(page.locator("#file")).to_contain_text("anchor: true")
    press(page, "Save")

    expect(page.locator(".routine")).to_contain_text("Mon, Thu at 20:30")
    assert (project.routines / "bins-out.yaml").read_text() == (
        "name: Bins out\nschedule: mon, thu at 20:30\naction: message\ntext: |\n  Paper\n  and glass\nanchor: true\n"
    )


def test_hand_edits_appear_and_the_editor_keeps_their_comments(sign_in, project):
    project.routine("first", action="shell", command="true")
    page = sign_in(served=True)
    page.get_by_role("switch", name="first").focus()
    written = "# Ana's\nname: Early stock\nschedule: daily at 9am  # after the van\nprompt: |\n  One\n  Two\n"

    file = project.write("stock.yaml", written)
    expect(page.locator(".routine .name")).to_have_text(["Early stock", "first"])
    page.keyboard.press("Space")
    expect(page.get_by_role("switch", name="first")).not_to_be_checked()

    follow(page, "Edit Early stock")
    expect(page.locator("#file")).to_contain_text("No changes")
    page.get_by_label("Time of day").fill("10:00")
    expect(page.locator("#file ins")).to_have_text(["+schedule: daily at 10:00  # after the van"])
    press(page, "Save")
    expect(page.locator("#toast")).to_contain_text("Saved")
    assert file.read_text() == written.replace("9am", "10:00")


def test_a_run_is_followed_live_opened_from_its_bar_and_cancelled(sign_in, project, apx):
    project.routine("stock", pre="until test -e go; do sleep 0.05; done; rm go; echo '<i>rye</i>'", prompt="Order?")
    with ModelServer("Order **rye**. ![x](http://127.0.0.1:1/x.png)") as model:
        apx.configure(models={"default": model.config()})
        page = sign_in(served=True)
        press(page, "Run now")
        follow(page, "Running")
        expect(page.get_by_text("Working…")).to_be_visible()
        project.file("go", "")
        expect(page.locator(".chat strong")).to_have_text("rye")

    follow(page, "Routines")
    follow(page, "Told you")
    expect(page.locator(".chat pre").first).to_have_text("<i>rye</i>")
    expect(page.locator(".chat img, .chat i")).to_have_count(0)

    follow(page, "Routines")
    press(page, "Run now")
    follow(page, "Running")
    press(page, "Cancel")
    expect(page.locator("#error")).to_contain_text("cancelled", ignore_case=True)
    assert apx.outcomes("stock") == ["notified", "cancelled"]


def test_a_held_change_is_applied_only_as_it_was_reviewed(sign_in, project, apx):
    project.routine("backup", action="shell", command="echo one")
    page = sign_in("--manual", served=True)
    project.routine("backup", action="shell", command="echo two")
    follow(page, "Review them")
    expect(page.locator("[data-reviewed]")).to_contain_text("echo two")

    project.routine("backup", action="shell", command="echo three")
    press(page, "Apply")
    expect(page.get_by_role("alert")).to_contain_text("have changed")
    expect(page.get_by_role("link", name="Review it again")).to_be_visible()
    expect(page.locator("[data-reviewed]")).not_to_contain_text("echo three")
    assert apx.json("routines", "show", "backup")["command"] == "echo one"

    follow(page, "Review it again")
    expect(page.locator("[data-reviewed]")).to_contain_text("echo three")
    press(page, "Apply")
    expect(page.get_by_text("Everything is applied")).to_be_visible()
    assert apx.json("routines", "show", "backup")["command"] == "echo three"


def test_an_extension_is_installed_keyed_turned_on_and_read_again(sign_in, project, apx, tmp_path):
    source = shutil.copytree(EXAMPLES / "extensions" / "github-reviews", tmp_path / "source")
    page = sign_in()
    follow(page, "Extensions")
    page.get_by_label("Its folder's path").fill(str(source))
    press(page, "Review")
    expect(page.locator("#review")).to_contain_text("./server.py")
    assert apx.json("extensions") == []
    press(page, "Install")
    page.wait_for_url("**/github-reviews")

    page.get_by_placeholder("Paste its value").fill("ghp-very-private")
    press(page, "Save")
    expect(page.get_by_placeholder("Replace its value")).to_have_value("")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()
    assert apx.json("extensions")[0]["on"]

    (source / "extra.py").write_text("")
    press(page, "Re-read")
    expect(page.locator("#changed")).to_contain_text("+ extra.py")
    expect(page.get_by_role("switch")).not_to_be_checked()

    extension_page = page.url
    page.get_by_label("Project").select_option("acme")
    press(page, "Add to routines")
    expect(page.get_by_role("switch", name="Waiting reviews")).not_to_be_checked()
    wait_for((project.routines / "waiting-reviews.yaml").exists)

    page.goto(extension_page)
    page.get_by_label("Project").select_option("acme")
    page.get_by_label("Name", exact=True).fill("Evening reviews")
    press(page, "Add to routines")
    expect(page.get_by_role("switch", name="Evening reviews")).not_to_be_checked()


def test_every_page_fits_a_phone_and_names_its_controls(sign_in, project, apx):
    project.routine("long", name="Unbroken" * 12, schedule="daily at 9", prompt="x" * 300)
    apx.ok("tasks", "add", "Unbroken" * 12)
    page = sign_in(width=360)
    origin = page.url

    for path in ("", "routines/acme/long", "edit/acme/long", "agenda", "inbox", "tasks", "changes", "extensions"):
        page.goto(origin + path)
        assert page.evaluate("() => document.documentElement.scrollWidth") <= 360, path
        assert "`" not in page.locator("body").inner_text(), path
        controls = page.locator("body").aria_snapshot()
        assert not re.search(r"- (button|link|textbox|combobox|checkbox|radio|switch)(?! \")", controls), path


def test_the_editor_of_a_file_with_unapplied_edits_leads_to_them(sign_in, project):
    project.routine("backup", action="shell", command="echo one")
    page = sign_in()
    project.routine("backup", action="shell", command="echo two")

    follow(page, "Edit backup")

    expect(page.get_by_text("has edits that are not applied")).to_be_visible()
