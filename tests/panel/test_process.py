"""The panel in a process of its own, as `apx serve` runs it."""

import asyncio
import socket
from urllib.parse import urljoin, urlsplit

import httpx2
import psutil
import pytest

from apx.panel.listener import listening
from apx.spec.config import load_config
from apx.system.home import Home
from tests.support.apx import is_running, wait_for
from tests.support.panel import get_signed_in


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


def test_a_monitor_moves_the_server_into_the_daemon_and_no_request_is_lost(while_listening):
    def story(url):
        def has_moved():
            assert httpx2.get(urljoin(url, "/healthz"), trust_env=False, timeout=40).status_code == 503
            return not panel_processes()

        assert not has_moved()
        wait_for(has_moved)
        assert "Routines" in get_signed_in(url).text
        assert not panel_processes()

    while_listening(story, is_healthy=lambda: False)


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
