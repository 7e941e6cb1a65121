import re
import socket
import stat

import httpx2
import psutil

from apx.panel import app
from apx.panel.tokens import DerivedTokens
from tests.support.apx import wait_for

ROUTES = [
    ("POST" if "POST" in route.methods else "GET", re.sub(r"\{.*?\}", "1", route.path))
    for page in app.PAGES
    for route in page.ROUTES
]


def test_no_page_stream_or_action_works_without_the_token(panel):
    wrong = [{}, {"Authorization": "Bearer wrong"}, {"Cookie": f"{next(iter(panel.cookies))}=wrong"}]
    with httpx2.Client(base_url=panel.origin, trust_env=False, verify=False) as stranger:
        for method, path in [*ROUTES, ("GET", "/events"), ("GET", "/metrics")]:
            for headers in wrong:
                sent = headers | {"Origin": panel.origin, "X-Apx-Key": panel.key}
                assert stranger.request(method, f"{path}?token=wr%C3%B6ng", headers=sent).status_code == 401, path
        assert "apx open" in stranger.get("/").text


def test_signing_in_gives_a_cookie_that_scripts_cannot_read_and_that_is_not_the_token(panel):
    answer = panel.stranger("GET", f"/?token={panel.token}")

    assert "httponly" in answer.headers["set-cookie"].lower()
    assert "samesite=strict" in answer.headers["set-cookie"].lower()
    assert panel.token not in str(answer.headers)
    assert "default-src 'none'" in panel.get("/").headers["content-security-policy"]


def test_an_action_needs_the_panels_own_origin_and_more_than_the_cookie(panel, apx):
    task = {"title": "Pay rent", "project": "home"}
    refused = [
        {"Origin": "http://127.0.0.1:1", "X-Apx-Key": panel.key},
        {"Origin": "null", "X-Apx-Key": panel.key},
        {"Origin": panel.origin, "X-Apx-Key": panel.key, "Host": "shop.example"},
        {"X-Apx-Key": panel.key},
        {"Origin": panel.origin},
        {"Origin": panel.origin, "X-Apx-Key": next(iter(panel.cookies.values()))},
    ]

    statuses = [panel.post("/tasks/add", data=task, headers=headers).status_code for headers in refused]

    assert statuses == [403, 403, 403, 401, 401, 401]
    assert panel.get("/", headers={"Host": "shop.example"}).status_code == 403
    assert apx.json("tasks") == []
    panel.ok("/tasks/add", task)
    assert len(apx.json("tasks")) == 1


def test_a_ticket_signs_in_only_for_a_short_while():
    passes = DerivedTokens("token")
    ticket = passes.login_token(1000)

    assert passes.is_valid_login(ticket, 1060)
    assert not passes.is_valid_login(ticket, 2000)
    assert not passes.is_valid_login(ticket.replace("1120.", "9120."), 2000)
    assert not DerivedTokens("another").is_valid_login(ticket, 1060)


def test_the_token_is_private_survives_a_restart_and_is_each_homes_own(open_panel, apx, monkeypatch, tmp_path):
    with open_panel() as first, open_panel() as again:
        monkeypatch.setenv("APX_HOME", str(tmp_path / "other-home"))
        with open_panel() as other:
            assert again.token == first.token != other.token
            assert dict(again.cookies) == dict(first.cookies)
            assert set(other.cookies).isdisjoint(first.cookies)
    assert stat.S_IMODE((apx.home / "state" / "panel-token").stat().st_mode) == 0o600


def test_healthz_needs_no_token_and_reports_problems(open_panel):
    health = [True]
    with open_panel(lambda: health[0]) as panel:
        assert panel.stranger("GET", "/healthz", headers={"Host": "shop.example"}).status_code == 200
        health[0] = False
        assert panel.stranger("GET", "/healthz").status_code == 503
        assert "\napx_healthy 0\n" in panel.get("/metrics").text


def test_metrics_take_a_bearer_token_and_name_each_routine(panel, project, apx):
    project.routine('say "hi"', action="shell", command="exit 3", schedule="every 1h")
    apx.ok("apply")
    apx("routines", "run", 'say "hi"')

    text = panel.stranger("GET", "/metrics", headers={"Authorization": f"Bearer {panel.token}"}).text

    assert 'apx_routine_failing{project="acme",routine="say \\"hi\\""} 1\n' in text
    assert re.search(r"apx_routine_next_slot_timestamp_seconds\{.*\} \d{10}\n", text)
    assert all(re.fullmatch(r"# (HELP|TYPE) .+|apx_\w+(\{.+\})? [\d.]+", line) for line in text.splitlines())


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
    assert "Routines" in httpx2.get(url, trust_env=False, follow_redirects=True, timeout=40).text
    assert "uvicorn" in process.log.read_text()
