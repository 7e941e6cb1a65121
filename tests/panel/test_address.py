"""Reaching the panel at another address than loopback's."""

import psutil
import pytest

from apx.panel.address import url_host
from apx.panel.origins import OriginPolicy
from apx.spec.config import Config
from tests.support.apx import wait_for
from tests.support.channels import unused_port
from tests.support.panel import get_signed_in

LAN = "https://apx.home.lan"


@pytest.mark.parametrize(
    ("listening", "panel_url", "host", "origin", "is_allowed"),
    [
        ("127.0.0.1", None, "127.0.0.1:7430", None, True),
        ("127.0.0.1", None, "localhost:9000", "http://localhost:9000", True),
        ("127.0.0.1", None, "127.0.0.1:7430", "http://127.0.0.1:3000", False),
        ("127.0.0.1", None, "127.0.0.1:7430", "http://localhost:7430", False),
        ("127.0.0.1", None, "127.0.0.1.shop.example:7430", None, False),
        ("127.0.0.1", None, "localhost:7430@shop.example", None, False),
        ("127.0.0.1", None, "", None, False),
        ("0.0.0.0", None, "localhost:8080", "http://localhost:8080", True),
        ("0.0.0.0", None, "0.0.0.0:7430", None, False),
        ("0.0.0.0", None, "apx.home.lan", None, False),
        ("192.0.2.7", None, "192.0.2.7:7430", "http://192.0.2.7:7430", True),
        ("192.0.2.7", None, "192.0.2.8:7430", None, False),
        ("2001:db8::7", None, "[2001:db8::7]:7430", None, True),
        ("127.0.0.1", LAN, "APX.home.lan:443", LAN, True),
        ("127.0.0.1", LAN, "127.0.0.1:7430", LAN, True),
        ("127.0.0.1", LAN, "apx.home.lan", "http://apx.home.lan", False),
        ("127.0.0.1", LAN, "apx.home.lan:8443", f"{LAN}:8443", False),
        ("127.0.0.1", LAN, "apx.home.lan", "https://nas.home.lan", False),
        ("127.0.0.1", LAN, "apx.home.lan", "null", False),
        ("127.0.0.1", LAN, "apx.home.lan.shop.example", LAN, False),
        ("127.0.0.1", LAN, "", LAN, False),
    ],
)
def test_only_the_panels_own_names_and_origins_are_allowed(listening, panel_url, host, origin, is_allowed):
    assert OriginPolicy(listening, panel_url).allows({"host": host, "origin": origin}) is is_allowed


def test_a_wildcard_is_reached_through_loopback():
    assert [url_host(host) for host in ("0.0.0.0", "::", "192.0.2.7")] == ["127.0.0.1", "[::1]", "192.0.2.7"]


def test_a_panel_url_is_read_as_a_browser_would_write_it():
    assert Config(panel_url="HTTPS://Apx.Home.Lan:443/").panel_url == LAN
    assert Config(panel_url="http://café.lan:8080").panel_url == "http://xn--caf-dma.lan:8080"
    for wrong in ("apx.home.lan", f"{LAN}/apx", f"{LAN}/?token=1", "https://ana:pw@apx.home.lan", "ftp://apx.lan"):
        with pytest.raises(ValueError, match=r"https://apx\.home\.lan\."):
            Config(panel_url=wrong)


def test_serve_listens_only_on_the_host_that_it_is_given(apx):
    assert "`panel_url`" in apx("serve", "--host", "apx.home.lan").err
    apx.ok("secrets", "set", "database-host", stdin="127.0.0.2")
    process = apx.spawn("serve", "--host", "127.0.0.2", "--port", 0)
    wait_for(lambda: "The panel is at http://127.0.0.2:" in process.log.read_text())
    url = apx.ok("open", "--print").out.strip()

    assert {each.laddr.ip for each in psutil.Process(process.pid).net_connections()} == {"127.0.0.2"}
    assert "Routines" in get_signed_in(url).text

    apx.configure(panel_url=LAN)
    apx.ok("secrets", "set", "weak", stdin="home")
    assert apx.ok("open", "--print").out.startswith(f"{LAN}/?token=")
    assert apx.ok("open", "--print", "--local").out.strip() == url


def test_deleting_the_token_signs_browsers_out_at_once(panel, apx):
    file = apx.home / "state" / "panel-token"
    file.unlink()

    assert panel.get("/").status_code == 401
    assert panel.get(f"/key?token={panel.token}").status_code == 401
    assert panel.get(f"/key?token={file.read_text()}").status_code == 200


@pytest.mark.parametrize(("panel_url", "links"), [(LAN, [f"{LAN}/runs/1"]), ("http://nas:7430", [])])
def test_a_notice_links_to_its_run(apx, project, telegram, panel_url, links):
    apx.configure(channels={"phone": telegram.config()}, panel_url=panel_url)
    apx.ok("secrets", "set", "weak", stdin="home")
    project.routine("bins", action="message", text="Bins out")
    apx.ok("apply")
    apx.ok("routines", "run", "bins")

    assert telegram.texts == [f"Bins out\n{panel_url}/runs/1"]
    assert [entity["url"] for entity in telegram.messages[0]["entities"]] == links


def test_doctor_tries_the_panel_url(apx, panel, monkeypatch):
    monkeypatch.setattr("apx.workspace.Workspace.is_served", True)
    apx.configure(panel_url=panel.origin)
    assert f"The panel answers at {panel.origin}" in apx("doctor").text

    with unused_port() as closed:
        apx.configure(panel_url=f"http://127.0.0.1:{closed.getsockname()[1]}")
        assert "does not answer" in apx("doctor").text

    apx.configure(panel_url="http://apx.home.lan")
    assert "has no TLS" in apx("doctor", "--offline").text
