import pty
import re
import socket
import stat
import subprocess
import sys

import httpx2
import psutil

from apx.panel import app
from apx.panel.tokens import DerivedTokens
from tests.support.apx import wait_for
from tests.support.panel import get_signed_in

ROUTES = [
    ("POST" if "POST" in route.methods else "GET", re.sub(r"\{.*?\}", "1", route.path))
    for page in app.PAGES
    for route in page.ROUTES
]


def test_no_page_stream_or_action_works_without_the_token(panel):
    wrong = [{}, {"Authorization": "Bearer wrong"}, {"X-Apx-Key": "wrong"}, {"Cookie": f"key={panel.key}"}]
    query = "token=wr%C3%B6ng&signature=9999999999.wrong"
    with httpx2.Client(base_url=panel.origin, trust_env=False, verify=False) as stranger:
        for method, path in [*ROUTES, ("GET", "/events"), ("GET", "/metrics"), ("GET", "/key")]:
            for headers in wrong:
                assert stranger.request(method, f"{path}?{query}", headers=headers).status_code == 401, path
        assert "apx open" in stranger.get("/").text


def test_a_navigation_gets_the_same_page_without_data_at_every_address(panel):
    paths = [path for method, path in ROUTES if method == "GET"] + [f"/?token={panel.token}"]
    with httpx2.Client(base_url=panel.origin, trust_env=False, verify=False, headers={"Accept": "text/html"}) as tab:
        answers = [tab.get(path) for path in paths]

    assert len({answer.text for answer in answers}) == 1
    assert not any("set-cookie" in answer.headers for answer in answers)
    assert "default-src 'none'" in answers[0].headers["content-security-policy"]


def test_an_action_needs_the_panels_own_origin(panel, apx):
    task = {"title": "Pay rent", "project": "home"}
    refused = [{"Origin": "http://127.0.0.1:1"}, {"Origin": "null"}, {"Origin": panel.origin, "Host": "shop.example"}]

    assert {panel.post("/tasks/add", data=task, headers=headers).status_code for headers in refused} == {403}
    assert panel.get("/", headers={"Host": "shop.example"}).status_code == 403
    assert apx.json("tasks") == []
    panel.ok("/tasks/add", task)
    assert len(apx.json("tasks")) == 1


def test_a_signed_link_opens_one_path_for_a_short_while_and_signs_nobody_in():
    tokens = DerivedTokens("token")
    signature = tokens.link_signature("/inbox/1/files/a.csv", 1000)

    assert tokens.is_valid_link(signature, "/inbox/1/files/a.csv", 1060)
    assert not tokens.is_valid_link(signature, "/inbox/1/files/a.csv", 2000)
    assert not tokens.is_valid_link(signature, "/inbox/1/files/b.csv", 1060)
    assert not tokens.is_valid_login(signature, 1060)


def test_a_ticket_signs_in_only_for_a_short_while():
    tokens = DerivedTokens("token")
    ticket = tokens.login_token(1000)

    assert tokens.is_valid_login(ticket, 1060)
    assert not tokens.is_valid_login(ticket, 2000)
    assert not tokens.is_valid_login(ticket.replace("1120.", "9120."), 2000)
    assert not DerivedTokens("another").is_valid_login(ticket, 1060)


def test_the_token_is_private_survives_a_restart_and_is_each_homes_own(open_panel, apx, monkeypatch, tmp_path):
    with open_panel() as first, open_panel() as again:
        monkeypatch.setenv("APX_HOME", str(tmp_path / "other-home"))
        with open_panel() as other:
            assert again.token == first.token != other.token
            assert again.key == first.key != other.key
    assert stat.S_IMODE((apx.home / "state" / "panel-token").stat().st_mode) == 0o600


def test_healthz_needs_no_token_and_reports_problems(open_panel):
    health = [True]
    with open_panel(lambda: health[0]) as panel:
        assert panel.stranger("GET", "/healthz", headers={"Host": "shop.example"}).status_code == 200
        health[0] = False
        assert panel.stranger("GET", "/healthz").status_code == 503
        assert "\napx_healthy 0\n" in panel.get("/metrics", headers={"Authorization": f"Bearer {panel.token}"}).text


def test_metrics_take_a_bearer_token_and_name_each_routine(panel, project, apx):
    project.routine('say "hi"', action="shell", command="exit 3", schedule="every 1h")
    apx.ok("apply")
    apx("routines", "run", 'say "hi"')

    text = panel.stranger("GET", "/metrics", headers={"Authorization": f"Bearer {panel.token}"}).text

    assert 'apx_routine_failing{project="acme",routine="say \\"hi\\""} 1\n' in text
    assert re.search(r"apx_routine_next_slot_timestamp_seconds\{.*\} \d{10}\n", text)
    assert all(re.fullmatch(r"# (HELP|TYPE) .+|apx_\w+(\{.+\})? [\d.]+", line) for line in text.splitlines())


def test_serve_prints_the_token_to_a_terminal_and_never_to_a_log(apx):
    logged = apx.serve()
    logged.terminate()
    logged.wait()
    token = logged.url.partition("?token=")[2]
    assert token not in logged.log.read_text()
    assert "`apx open`" in logged.log.read_text()

    screen, terminal = pty.openpty()
    with open(screen) as shown, open(terminal, "w") as stdout:
        apx.processes.append(subprocess.Popen([sys.executable, "-m", "apx", "serve", "--port", "0"], stdout=stdout))
        assert f"/?token={token}" in shown.readline()


def test_a_taken_port_is_a_clear_error(apx):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        process = apx.spawn("serve", "--port", taken.getsockname()[1])
        assert process.wait(40) == 1
    assert "--port" in process.log.read_text()
    assert "Traceback" not in process.log.read_text()


def test_the_server_loads_on_first_use_and_apx_open_leads_to_it(apx, project, monkeypatch):
    assert "apx serve" in apx("open").err
    process = apx.serve(env={"PYTHONPROFILEIMPORTTIME": "1"})
    assert not re.search("starlette|uvicorn|jinja2", process.log.read_text())
    assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.1"}
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"):
        monkeypatch.delenv(name, raising=False)
    assert apx.ok("open", "--print").out.strip() == process.url

    opened = project.folder / "opened"
    browser = project.script("browser", f'printf %s "$1" > {opened}')
    assert apx.spawn("open", env={"BROWSER": str(browser)}).wait(40) == 0
    url = wait_for(lambda: opened.exists() and opened.read_text())

    assert process.url.rpartition("=")[2] not in url
    assert "Routines" in get_signed_in(url).text
    assert "uvicorn" in process.log.read_text()
