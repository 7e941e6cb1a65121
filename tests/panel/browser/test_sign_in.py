"""Signing in with no cookie, and what a browser must still do by itself: Back, reload, new tabs and downloads."""

from http.server import BaseHTTPRequestHandler

from playwright.sync_api import expect

from tests.panel.browser.conftest import PROXY_NAME, follow, press
from tests.support.loopback import LoopbackServer
from tests.support.nginx import tls_proxy


def test_another_port_of_the_host_is_sent_nothing_that_opens_a_page(sign_in, panel, apx):
    apx.ok("tasks", "add", "Pay the baker")
    received = []

    class DevServer(BaseHTTPRequestHandler):
        def do_GET(self):
            received.append(dict(self.headers))
            self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Type: text/html\r\n\r\n<h1>Dev</h1>")

    with LoopbackServer(DevServer) as dev_server:
        page = sign_in()
        page.evaluate("url => location.assign(url)", dev_server.url)
        expect(page.get_by_role("heading")).to_have_text("Dev")
        assert page.evaluate("document.cookie + document.referrer + Object.keys(localStorage)") == ""

    assert received
    for headers in received:
        assert "Pay the baker" not in panel.stranger("GET", "/tasks", headers=headers).text
        assert panel.key not in str(headers)
    assert page.context.cookies() == []


def test_a_link_to_a_page_leads_there_once_the_token_is_pasted(page, panel, apx, tmp_path):
    with tls_proxy(tmp_path, PROXY_NAME, panel.origin, host_header="$proxy_host") as proxied:
        apx.configure(panel_url=proxied)
        page.goto(f"{proxied}/tasks")
        page.get_by_label("Token").fill("wröng")
        press(page, "Sign in")
        expect(page.get_by_role("alert")).to_contain_text("wrong or out of date")
        page.get_by_label("Token").fill(f" {panel.token} ")
        press(page, "Sign in")
        expect(page.get_by_role("heading", name="Tasks")).to_be_visible()
        assert page.url == f"{proxied}/tasks"

        page.goto(f"{proxied}/agenda?token=stale")
        expect(page.get_by_role("heading", name="Agenda")).to_be_visible()


def test_back_and_reload_keep_the_readers_place(sign_in, project):
    for number in range(30):
        project.routine(f"job-{number:02}", action="message", text="Hi")
    page = sign_in()
    page.get_by_role("link", name="job-29", exact=True).scroll_into_view_if_needed()
    position = page.evaluate("scrollY")
    follow(page, "job-29")
    expect(page.get_by_role("heading", name="job-29", exact=True)).to_be_visible()

    for move in (page.go_back, page.reload):
        move()
        expect(page.get_by_role("link", name="job-29", exact=True)).to_be_in_viewport()
        assert page.evaluate("scrollY") == position > 0
    page.go_forward()
    expect(page).to_have_title("job-29 · apx")


def test_an_attachment_downloads_by_its_link_alone_and_never_becomes_a_page(sign_in, panel, project, apx):
    name = "50% café #1?.html"
    project.routine("job", action="message", text="Hi", pre=f"echo '<h1>Rye</h1>' > '{name}'", attach=["*.html"])
    page = sign_in()
    assert apx.spawn("routines", "run", "job").wait(40) == 0
    follow(page, "Inbox")
    link = page.get_by_role("link", name=name)
    with page.expect_download() as download:
        link.click()
    assert download.value.path().read_text() == "<h1>Rye</h1>\n"

    path, _, query = link.get_attribute("href").partition("?")
    assert panel.stranger("GET", f"{path}?{query}").text == "<h1>Rye</h1>\n"
    assert panel.stranger("GET", f"/inbox?{query}").status_code == 401
    page.goto(panel.origin + path)
    expect(page.locator("pre")).to_have_text("<h1>Rye</h1>")
