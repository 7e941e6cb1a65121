"""One Chromium for all of these tests. While it is open, nothing in this thread can start an event loop."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
PROXY_NAME = "apx.home.test"
TIMEOUT_MS = 40_000


@pytest.fixture(scope="package")
def browser():
    # The shell is the same engine with no browser around it, and takes far less time.
    chromium = shutil.which("chromium-headless-shell") or shutil.which("chromium")
    if not chromium:
        pytest.skip("There is no chromium on PATH.")
    expect.set_options(timeout=TIMEOUT_MS)
    arguments = [*QUIET, "--no-proxy-server", f"--host-resolver-rules=MAP {PROXY_NAME} 127.0.0.1"]
    with (
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=chromium, args=arguments) as browser,
    ):
        yield browser


@pytest.fixture(scope="package")
def window(browser):
    """One for all the tests: a window costs more than most of them. Each panel has an origin of its own."""
    page = browser.new_page(reduced_motion="reduce", ignore_https_errors=True, has_touch=True)
    page.set_default_timeout(TIMEOUT_MS)
    return page


@pytest.fixture
def page(window):
    """No script may fail, and nothing may run into the security policy."""

    def note(error):
        errors.append(str(error))

    def note_policy(line):
        if "Content Security Policy" in line.text:
            note(line.text)

    errors = []
    window.on("pageerror", note)
    window.on("console", note_policy)
    yield window
    window.goto("about:blank")
    window.remove_listener("pageerror", note)
    window.remove_listener("console", note_policy)
    assert errors == []


@pytest.fixture
def sign_in(page, apx, project, request):
    def sign_in(*options, served=False, width=1280):
        apx.ok("apply", *options)
        url = apx.serve().url if served else request.getfixturevalue("panel").url
        page.set_viewport_size({"width": width, "height": 720})
        page.goto(url)
        expect(page).to_have_url(url.partition("?")[0])
        return page

    return sign_in


def press(page, name):
    page.get_by_role("button", name=name).click()


def follow(page, name):
    page.get_by_role("link", name=name).first.click()
    page.wait_for_load_state()
