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
            async with listening(home, "127.0.0.1", 0, lambda: load_config(home.config_file), is_healthy) as url:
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


def test_a_monitor_starts_no_process_and_a_visitor_keeps_one_only_while_connected(while_listening):
    def story(url):
        assert httpx2.get(urljoin(url, "/healthz"), trust_env=False, timeout=40).status_code == 503
        assert not panel_processes()
        with httpx2.Client(base_url=urljoin(url, "/"), headers=key_header(url), trust_env=False, timeout=40) as browser:
            assert "Routines" in browser.get("/").text
            assert browser.head("/").status_code == 200
            assert browser.head("/healthz").status_code == 503
            for body in (b"x=" + b"y" * 200_000, iter([b"x=", b"y"])):
                assert "no run 7" in browser.post("/runs/7/retry", content=body).text
            assert {browser.post("/runs/7/retry", content=b"y" * 6_000_000).status_code for _ in range(8)} == {413}
            with browser.stream("GET", "/events") as events:
                assert next(events.iter_lines()) == "data: changed"
                assert panel_processes()
        assert httpx2.get(urljoin(url, "/"), trust_env=False, timeout=40).status_code == 401
        wait_for(lambda: not panel_processes())

    while_listening(story, is_healthy=lambda: False)


def test_what_the_daemon_keeps_for_programs_has_no_pages_and_no_web_framework():
    code = "import sys, apx.daemon.serve; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()

    assert {"uvicorn", "starlette", "jinja2", "markdown_it", "apx.panel.pages"}.isdisjoint(loaded)


def test_the_next_visitor_starts_another_process_if_one_is_killed(apx):
    serve = apx.serve()
    get_signed_in(serve.url)
    (process,) = panel_processes(serve.pid)

    process.kill()

    wait_for(lambda: "ended with code -9" in serve.log.read_text())
    assert "Routines" in get_signed_in(serve.url).text
    assert panel_processes(serve.pid)


def test_a_form_that_is_abandoned_halfway_logs_nothing(panel, caplog):
    head = f"POST /tasks/add HTTP/1.1\r\nHost: localhost\r\nX-Apx-Key: {panel.key}\r\nContent-Length: 99\r\n\r\n"

    with socket.create_connection((panel.base_url.host, panel.base_url.port), 40) as browser:
        browser.sendall(f"{head}title=Half".encode())
        browser.shutdown(socket.SHUT_WR)
        browser.recv(1)

    assert "Half" not in panel.words("/tasks")
    assert caplog.text == ""


@pytest.mark.parametrize("python", ["/bin/false", "/gone/python"])
def test_a_process_that_cannot_start_is_reported_and_monitors_are_still_answered(while_listening, monkeypatch, python):
    monkeypatch.setattr("sys.executable", python)

    def story(url):
        page = httpx2.get(url, trust_env=False, timeout=40)
        assert (page.status_code, "restart apx" in page.text) == (502, True)
        assert httpx2.get(urljoin(url, "/healthz"), trust_env=False, timeout=40).text == "ok\n"

    while_listening(story)


@pytest.mark.parametrize(
    ("head", "status"),
    [
        ("GET /healthz?probe=1 HTTP/1.0", b"200"),
        ("GET /hooks/acme/deploy HTTP/1.1\r\nHost: a", b"405"),
        ("Hello there", b"400"),
        (f"GET /healthz HTTP/1.1\r\nHost: a\r\nCookie: {'x' * 300_000}", b"400"),
    ],
    ids=["old HTTP", "wrong method", "not HTTP", "long head"],
)
def test_the_daemon_answers_an_odd_request_and_hangs_up(panel, head, status):
    with socket.create_connection((panel.base_url.host, panel.base_url.port), 40) as client:
        client.sendall(f"{head}\r\n\r\n".encode())
        with client.makefile("rb") as answer:
            assert answer.read().split()[1] == status


def test_a_killed_daemon_takes_the_process_with_it_and_frees_the_port(apx):
    serve = apx.serve()
    get_signed_in(serve.url)
    (process,) = panel_processes(serve.pid)

    serve.kill()

    serve.wait()
    wait_for(lambda: not is_running(process.pid))
    socket.create_server(("127.0.0.1", urlsplit(serve.url).port)).close()
