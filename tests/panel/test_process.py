"""The panel in a process of its own, as `apx serve` runs it."""

import asyncio
import socket
import subprocess
import sys
from urllib.parse import urljoin, urlsplit

import httpx2
import psutil
import pytest

from apx.panel.listener import listening
from apx.spec.config import load_config
from apx.system.home import Home
from tests.support.apx import is_running, wait_for
from tests.support.panel import get_signed_in, key_header


def panel_processes(pid=None):
    found = []
    for child in psutil.Process(pid).children():
        try:
            if "apx.panel" in child.cmdline():
                found.append(child)
        except psutil.NoSuchProcess:
            continue
    return found


@pytest.fixture
def while_listening(apx, monkeypatch):
    monkeypatch.setattr("apx.panel.process.IDLE_TIMEOUT", 0.5)

    def run(story, is_healthy=lambda: True):
        async def main():
            home = Home.open()
            with listening(home, "127.0.0.1", 0, lambda: load_config(home.config_file), is_healthy) as url:
                await asyncio.to_thread(story, url)

        asyncio.run(main())

    return run


def test_the_process_leaves_when_idle_and_the_next_visitor_starts_another(while_listening):
    def story(url):
        for _ in range(2):
            assert "Routines" in get_signed_in(url).text
            assert panel_processes()
            wait_for(lambda: not panel_processes())

    while_listening(story)


def test_the_daemon_takes_over_from_a_monitor_losing_no_request_and_still_sheds_the_pages(while_listening):
    def story(url):
        def has_moved():
            assert httpx2.get(urljoin(url, "/healthz"), trust_env=False, timeout=40).status_code == 503
            return not panel_processes()

        assert not has_moved()
        wait_for(has_moved)
        with httpx2.Client(base_url=urljoin(url, "/"), headers=key_header(url), trust_env=False, timeout=40) as browser:
            assert "Routines" in browser.get("/").text
            assert browser.head("/").status_code == 200
            for body in (b"x=" + b"y" * 200_000, iter([b"x=", b"y"])):
                assert "no run 7" in browser.post("/runs/7/retry", content=body).text
            with browser.stream("GET", "/events") as events:
                assert next(events.iter_lines()) == "data: changed"
                assert panel_processes()
        assert httpx2.get(urljoin(url, "/"), trust_env=False, timeout=40).status_code == 401
        wait_for(lambda: not panel_processes())

    while_listening(story, is_healthy=lambda: False)


def test_what_the_daemon_keeps_for_programs_has_no_pages():
    code = "import sys, apx.panel.server, apx.panel.relay; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"jinja2", "markdown_it", "apx.panel.pages"}.isdisjoint(loaded)


def test_the_daemon_serves_the_panel_if_its_process_is_killed(apx):
    serve = apx.serve()
    get_signed_in(serve.url)
    (process,) = panel_processes(serve.pid)

    process.kill()

    wait_for(lambda: not is_running(process.pid))
    assert "Routines" in get_signed_in(serve.url).text


def test_a_killed_daemon_takes_the_process_with_it_and_frees_the_port(apx):
    serve = apx.serve()
    get_signed_in(serve.url)
    (process,) = panel_processes(serve.pid)

    serve.kill()

    serve.wait()
    wait_for(lambda: not is_running(process.pid))
    socket.create_server(("127.0.0.1", urlsplit(serve.url).port)).close()
