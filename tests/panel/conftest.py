"""The panel on a real port, in this process and with no daemon: what it records stays waiting, to be looked at."""

import asyncio
import contextlib
import html
import queue
import re
import threading
from html.parser import HTMLParser
from unittest import mock

import httpx2
import pytest

from apx.panel import server
from apx.panel.listener import listening
from apx.spec.config import load_config
from apx.system.home import Home
from tests.support.panel import key_header


class Panel(httpx2.Client):
    """A browser that has signed in."""

    def __init__(self, url):
        self.url = url
        self.origin, self.token = url.split("/?token=")
        super().__init__(base_url=self.origin, trust_env=False, timeout=60, verify=False)
        self.headers.update(key_header(url))
        self.key = self.headers["X-Apx-Key"]

    def stranger(self, method, path, **options):
        return httpx2.request(method, self.origin + path, trust_env=False, timeout=60, verify=False, **options)

    def act(self, path, form=None):
        return self.post(path, data=form, headers={"Origin": self.origin})

    def ok(self, path, form=None):
        answer = self.act(path, form)
        assert answer.status_code == 200, answer.text
        return answer.json()

    def errors(self, path, form=None):
        return {error["field"]: error["message"] for error in self.act(path, form).json()["errors"]}

    def words(self, path):
        page = self.get(path)
        assert page.status_code == 200, page.text
        return " ".join(html.unescape(re.sub("<[^>]+>", " ", page.text)).split())

    def form(self, path):
        """The fields of the page, as a browser would send them untouched."""
        fields = _Fields()
        fields.feed(self.get(path).text)
        return fields.values


class _Fields(HTMLParser):
    def __init__(self):
        super().__init__()
        self.values, self._select, self._textarea = {}, None, None

    def handle_starttag(self, tag, attributes):
        attributes = dict(attributes)
        name, kind = attributes.get("name"), attributes.get("type")
        if tag == "select":
            self._select = name
        elif tag == "option" and ("selected" in attributes or self._select not in self.values):
            self.values[self._select] = attributes["value"]
        elif tag == "textarea":
            self._textarea = name
        elif kind == "checkbox" and "checked" in attributes:
            self.values.setdefault(name, []).append(attributes.get("value", "on"))
        elif tag == "input" and (kind not in ("checkbox", "radio") or "checked" in attributes):
            self.values[name] = attributes.get("value", "")

    def handle_data(self, text):
        if self._textarea:
            self.values[self._textarea], self._textarea = text.removeprefix("\n").replace("\n", "\r\n"), None


def _serve_pages_here(site, listener, lifeline):
    """Stands in for the panel's process, so that the pages see a test's clock."""

    def wait_for_daemon():
        lifeline.recv(1)
        site.closing.set()

    threading.Thread(target=wait_for_daemon, daemon=True).start()
    server.serve(site, listener)


@contextlib.contextmanager
def _listening(home, is_healthy):
    started = queue.Queue()

    async def listen():
        stop, loop = asyncio.Event(), asyncio.get_running_loop()
        async with listening(home, "127.0.0.1", 0, lambda: load_config(home.config_file), is_healthy) as url:
            started.put((url, lambda: loop.call_soon_threadsafe(stop.set)))
            await stop.wait()

    thread = threading.Thread(target=lambda: asyncio.run(listen()))
    thread.start()
    url, stop = started.get(timeout=40)
    try:
        with mock.patch("apx.panel.process.serve_pages", _serve_pages_here), contextlib.closing(Panel(url)) as panel:
            yield panel
    finally:
        stop()
        thread.join()


@pytest.fixture
def open_panel():
    return lambda is_healthy=lambda: True: _listening(Home.open(), is_healthy)


@pytest.fixture
def panel(open_panel):
    with open_panel() as panel:
        yield panel
