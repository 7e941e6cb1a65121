import asyncio
import logging
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest
import time_machine

from apx.daemon.heartbeat import Heartbeat
from apx.spec.config import Config
from tests.support.channels import unused_port

START = 1_800_000_000.0


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.pings.append(self.path)
        self.send_response(self.server.status)
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def monitor():
    with HTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.pings, server.status, server.url = [], 200, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def logged():
    """On the module's own logger, since `apx serve` stops apx's lines from reaching pytest's handler."""
    lines, handler, logger = [], logging.Handler(), logging.getLogger("apx.daemon.heartbeat")
    handler.emit = lambda record: lines.append(record.getMessage())
    logger.addHandler(handler)
    logger.setLevel(logging.INFO)
    yield lines
    logger.removeHandler(handler)


def step_at(heartbeat, seconds):
    with time_machine.travel(START + seconds, tick=False):
        return asyncio.run(heartbeat.step())


def test_it_pings_once_a_minute_however_often_it_is_woken(workspace, monitor):
    workspace.config = Config(heartbeat=f"{monitor.url}/ping/abc?status=up")
    heartbeat = Heartbeat(workspace, lambda: True)

    assert [step_at(heartbeat, second) - START for second in (0, 1, 59, 60, 61)] == [60, 60, 60, 120, 120]
    assert monitor.pings == ["/ping/abc?status=up"] * 2


def test_it_is_silent_while_apx_is_unwell_and_pings_as_soon_as_it_recovers(workspace, monitor):
    workspace.config, health = Config(heartbeat=monitor.url), [False, False, True]
    heartbeat = Heartbeat(workspace, lambda: health.pop(0))

    assert (step_at(heartbeat, 0), step_at(heartbeat, 90), monitor.pings) == (None, None, [])
    step_at(heartbeat, 91)
    assert monitor.pings == ["/"]


def test_a_new_address_or_a_clock_set_back_does_not_delay_the_next_ping(workspace, monitor):
    heartbeat = Heartbeat(workspace, lambda: True)
    for path, second in (("/old", 0), ("/new", 1), ("/new", -3600)):
        workspace.config = Config(heartbeat=monitor.url + path)
        step_at(heartbeat, second)

    assert monitor.pings == ["/old", "/new", "/new"]


def test_each_error_is_logged_once_and_never_with_the_address(workspace, monitor, logged):
    workspace.config = Config(heartbeat="secret://beat")
    heartbeat, minutes = Heartbeat(workspace, lambda: True), iter(range(0, 6000, 60))
    monitor.status = 404
    step_at(heartbeat, next(minutes))
    with unused_port() as closed:
        for address in ("hush-hush", f"http://127.0.0.1:{closed.getsockname()[1]}/hush", f"{monitor.url}/hush\n"):
            workspace.secrets.set("beat", address)
            step_at(heartbeat, next(minutes))
            step_at(heartbeat, next(minutes))
    monitor.status = 204
    step_at(heartbeat, next(minutes))

    assert [line.removeprefix("The heartbeat did not get through. ") for line in logged] == [
        "The secret `beat` is not set. Set it with: apx secrets set beat",
        "It is not a web address.",
        "Its server could not be reached (ConnectError).",
        "Its server answered 404.",
        "The heartbeat gets through again.",
    ]
    assert monitor.pings == ["/hush"] * 3


def test_with_no_address_it_loads_no_http_library_and_asks_for_no_wake():
    program = """
import asyncio, sys
from apx.daemon.heartbeat import Heartbeat
from apx.workspace import Workspace
print(asyncio.run(Heartbeat(Workspace.open(), lambda: True).step()), "httpx2" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "None False\n"
