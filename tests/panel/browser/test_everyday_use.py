"""Double taps, stale pages and broken files: on a desktop, and on a phone through nginx with TLS.

One `apx serve` is shared, so each test has a project of its own and leaves nothing that needs the owner.
"""

import itertools
import json
import re
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import httpx2
import pytest
from playwright.sync_api import Page, expect

from tests.panel.browser.conftest import PROXY_NAME, follow, press
from tests.support.apx import Apx, ProjectFolder, wait_for
from tests.support.channels import TelegramServer
from tests.support.loopback import LoopbackServer
from tests.support.nginx import tls_proxy

both_devices = pytest.mark.parametrize("device", ["desktop", "phone"], indirect=True)
on_a_desktop = pytest.mark.parametrize("device", ["desktop"], indirect=True)
on_a_phone = pytest.mark.parametrize("device", ["phone"], indirect=True)
_numbers = itertools.count()


@dataclass
class Site:
    apx: Apx
    telegram: TelegramServer
    direct: str
    proxied: str

    def sign_in_link(self, origin):
        return f"{origin}/?{urlsplit(self.apx.ok('open', '--print').out.strip()).query}"


@dataclass
class Device:
    page: Page
    origin: str
    is_phone: bool

    def open(self, path):
        self.page.goto(self.origin + path)
        return self.page

    def double_tap(self, control):
        """The second tap comes when the first has been answered, which is when rows could have moved."""
        control.scroll_into_view_if_needed()
        box = control.bounding_box()
        point = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        tap = self.page.touchscreen.tap if self.is_phone else self.page.mouse.click
        with self.page.expect_response(lambda response: response.request.method == "POST"):
            tap(*point)
        tap(*point)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    apx = Apx(tmp_path_factory.mktemp("home"))
    with TelegramServer() as telegram:
        config = {"channels": {"phone": telegram.config()}, "budget": "off"}
        apx.configure(**config)
        with apx.serve(env={"no_proxy": "*"}) as daemon:
            try:
                direct = daemon.url.partition("/?")[0]
                with tls_proxy(tmp_path_factory.mktemp("nginx"), PROXY_NAME, direct) as proxied:
                    apx.configure(**config, panel_url=proxied)
                    wait_for(
                        lambda: httpx2.get(direct, headers={"Host": PROXY_NAME}, trust_env=False).status_code == 401
                    )
                    yield Site(apx, telegram, direct, proxied)
            finally:
                daemon.terminate()


@pytest.fixture
def apx(site):
    return site.apx


@pytest.fixture
def project(apx, tmp_path):
    project = ProjectFolder(tmp_path / f"shop{next(_numbers)}")
    project.name = project.folder.name
    yield project
    apx("projects", "rm", project.name)


@pytest.fixture
def device(request, page, site):
    is_phone = request.param == "phone"
    page.set_viewport_size({"width": 360 if is_phone else 1280, "height": 720})
    device = Device(page, site.proxied if is_phone else site.direct, is_phone)
    page.goto(site.sign_in_link(device.origin))
    expect(page).to_have_url(f"{device.origin}/")
    return device


@both_devices
def test_a_double_tap_closes_one_task_and_undo_brings_it_back(device, apx):
    for title in ("Rent", "Tax"):
        apx.ok("tasks", "add", title)
    page = device.open("/tasks")
    expect(page.get_by_role("link" if device.is_phone else "heading", name="New task")).to_be_in_viewport()

    device.double_tap(page.get_by_role("button", name="Done: Rent"))

    expect(page.locator(".task .name")).to_have_text(["Tax"])
    expect(page.get_by_role("link", name="Tax")).to_be_focused()
    assert [task["title"] for task in apx.json("tasks")] == ["Tax"]
    press(page, "Undo")
    expect(page.locator(".task .name")).to_have_text(["Rent", "Tax"])
    apx.ok("tasks", "done", *(task["id"] for task in apx.json("tasks")))


@on_a_phone
def test_a_dead_channel_shows_on_every_page_until_all_is_sent(device, site, apx, project):
    site.telegram.messages.clear()
    site.telegram.outage = site.telegram.refusal(401, "Unauthorized")
    project.routine("bins", action="message", text="Bins out")
    apx.ok("apply", project.folder)
    page = device.open(f"/routines/{project.name}/bins")
    press(page, "Run now")
    expect(page.locator(".run-row .pill")).to_have_text("Not delivered")
    expect(page.locator(".run-row")).not_to_contain_text("failed")
    for path in ("/agenda", f"/edit/{project.name}/bins", "/inbox"):
        expect(device.open(path).get_by_role("region", name="Needs you")).to_contain_text("Sending to phone fails")
    expect(page.get_by_role("link", name="Inbox").locator(".badge")).to_be_visible()
    expect(page.locator(".stats")).not_to_contain_text("Now")

    site.telegram.outage = None
    device.double_tap(page.get_by_role("button", name="Send all"))

    expect(page.get_by_role("region", name="Needs you")).to_be_hidden()
    expect(page.locator(".notice").first).to_contain_text(re.compile(f"{project.name}.*Sent today", re.DOTALL))
    (text,) = site.telegram.texts
    assert text.endswith(f"Bins out\n{site.proxied}/runs/{apx.log(f'{project.name}/bins')[0]['run']}")


@on_a_phone
def test_a_broken_file_is_mended_and_its_secret_is_set(device, apx, project):
    apx.ok("apply", project.folder)
    page = device.open("/agenda")
    secret = f"key-of-{project.name}"
    broken = f"# Ana's\r\nacton: shell\r\ncommand: 'true'\r\nenv: {{KEY: 'secret://{secret}'}}\r\n"
    file = project.write("sync.yaml", broken.encode())
    follow(page, "Mend it")
    follow(page, "Line 2")
    page.keyboard.insert_text("action: shel")
    press(page, "Save")
    expect(page.get_by_role("alert")).to_contain_text("Line 2")
    assert file.read_bytes() == broken.encode()

    page.keyboard.insert_text("l")
    press(page, "Save")
    press(page, "Run now")
    assert file.read_bytes() == broken.replace("acton", "action").encode()

    follow(page, "Secrets page")
    page.get_by_label(secret, exact=True).fill("correct horse")
    press(page, f"Save {secret}")
    expect(page.locator(f"#secret-{secret} .pill")).to_have_text("Set")
    assert secret in apx.ok("secrets").out


@on_a_desktop
def test_deleting_a_running_routine_asks_first_and_cancels_its_run(device, apx, project):
    project.routine("slow", action="shell", command="sleep 600")
    apx.ok("apply", project.folder)
    page = device.open(f"/routines/{project.name}/slow")
    press(page, "Run now")
    expect(page.locator(".page-head").get_by_role("link", name="Running")).to_be_visible()
    asked = []
    page.once("dialog", lambda dialog: (asked.append(dialog.message), dialog.accept()))

    press(page, "Delete")

    expect(page.locator("#toast")).to_contain_text("Deleted")
    assert "It is running now. Cancel that run" in asked[0]
    wait_for(lambda: apx.outcomes(f"{project.name}/slow") == ["cancelled"])


@on_a_desktop
def test_an_edit_to_a_script_that_the_panel_applied_shows_at_once(device, apx, project):
    script = project.script("jobs/sync.sh", "echo one")
    apx.ok("apply", project.folder, "--manual")
    project.routine("sync", action="shell", command="./jobs/sync.sh")
    page = device.open("/changes")
    needs = page.get_by_role("region", name="Needs you")
    expect(needs).to_be_visible()
    press(page, "Apply")
    expect(needs).to_be_hidden()

    script.write_text("echo two\n")

    expect(needs).to_contain_text("changes only when you apply it")


@on_a_phone
def test_the_end_of_a_failure_shows_and_more_keeps_the_readers_place(device, apx, project):
    project.routine("long", action="shell", command="seq 9000; echo 'disk full' >&2; exit 3", alert=False)
    apx.ok("apply", project.folder)
    page = device.open(f"/routines/{project.name}")
    press(page, "Run now")
    follow(page, "The last run failed")
    expect(page.locator(".chat pre").first).to_contain_text("disk full")
    expect(page.locator("#error")).to_be_in_viewport()
    more = page.get_by_role("link", name="more characters").last

    more.click()

    expect(more).to_be_hidden()
    assert page.evaluate("scrollY") > 0


@on_a_desktop
def test_the_editors_diff_scrolls_to_the_change(device, apx, project):
    project.write("long.yaml", "# A comment\n" * 80 + "action: message\ntext: Hello\nenabled: false\n")
    apx.ok("apply", project.folder)
    page = device.open(f"/edit/{project.name}/long")
    expect(page.locator("#next-runs")).to_have_text("It is off, so no run is to come.")

    page.get_by_label("Text to send").fill("Goodbye")

    expect(page.locator("#file ins")).to_contain_text("Goodbye")
    page.locator(".diff").scroll_into_view_if_needed()
    expect(page.locator("#file del")).to_be_in_viewport()


@on_a_phone
def test_an_extensions_page_stays_true_when_its_copy_is_edited(device, apx, project):
    manifest = {"id": "brief", "name": "Brief", "version": "1"}
    source = project.file("latest-brief/apx-extension.json", json.dumps(manifest)).parent
    apx.ok("secrets", "set", "weak", stdin="test")
    page = device.open("/extensions")
    for path, installs in ((source, 1), (project.folder, 0), (source, 1)):
        page.get_by_label("Its folder's path").fill(str(path))
        press(page, "Review")
        expect(page.locator("[aria-busy]")).to_have_count(0)
        expect(page.get_by_role("button", name="Install")).to_have_count(installs)
    press(page, "Install")
    page.wait_for_url("**/brief")
    page.get_by_role("switch").click()
    expect(page.get_by_role("switch")).to_be_checked()

    (copy,) = apx.home.glob("state/extensions/brief/copies/*/apx-extension.json")
    copy.chmod(0o644)
    copy.write_text(json.dumps(manifest | {"version": "2"}))
    apx.ok("extensions")

    expect(page.get_by_role("switch")).not_to_be_checked()
    page.get_by_role("switch").click()
    expect(page.locator("#toast")).to_contain_text("do not have that fingerprint")
    apx.ok("extensions", "rm", "brief")
    apx.ok("secrets", "rm", "weak")


@both_devices
def test_links_from_another_site_sign_in_and_a_signed_out_tab_says_so(device, site, apx):
    page = device.open("/tasks")
    expect(page.locator("#signed-out")).to_be_hidden()
    (apx.home / "state" / "panel-token").unlink()
    apx.ok("tasks", "add", "Post the parcel")
    expect(page.locator("#signed-out")).to_be_visible()
    expect(page.locator("#offline")).to_be_hidden()
    links = {"Sign in": site.sign_in_link(device.origin), "Tasks": f"{device.origin}/tasks"}
    page_of_links = "".join(f'<p><a href="{url}">{name}</a>' for name, url in links.items()).encode()

    class Webmail(BaseHTTPRequestHandler):
        def do_GET(self):
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n" + page_of_links)

    with LoopbackServer(Webmail) as webmail:
        for name, heading in (("Sign in", "Routines"), ("Tasks", "Tasks")):
            page.goto(f"http://localhost:{webmail.server_port}")
            follow(page, name)
            expect(page.get_by_role("heading", name=heading, exact=True)).to_be_visible()

    page.wait_for_load_state()
    press(page, "Done: Post the parcel")
    wait_for(lambda: apx.json("tasks") == [])
