import asyncio
import gzip
import json
import socket
import ssl
from http.server import BaseHTTPRequestHandler
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import parse_qsl, urlsplit

import pytest
from hypothesis import given
from hypothesis import strategies as st

from apx.extensions.plugins.fetch import MAX_RESPONSE_BYTES, FetchError, Request, fetch
from apx.extensions.plugins.network_policy import is_public, is_public_from_here, own_networks
from tests.support.loopback import LoopbackServer


class Site(LoopbackServer):
    """Echoes a request, or does as its query says."""

    def __init__(self):
        super().__init__(Handler)
        self.paths = []


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.paths.append(self.path)
        query = dict(parse_qsl(urlsplit(self.path).query, keep_blank_values=True))
        sent = self.rfile.read(int(self.headers.get("content-length", 0))).decode()
        echo = {"method": self.command, "body": sent, "headers": {k.lower(): v for k, v in self.headers.items()}}
        body = bytes(int(query["size"])) if "size" in query else json.dumps(echo).encode()
        self.send_response(int(query.get("status", 302 if "to" in query else 200)))
        if "to" in query:
            self.send_header("location", query["to"] or self.path)
        if "gzip" in query:
            self.send_header("content-encoding", "gzip")
        self.end_headers()
        self.wfile.write(gzip.compress(body, 1) if "gzip" in query else body)

    do_POST = do_GET  # noqa: N815

    def log_message(self, *_):
        pass


@pytest.fixture
def site():
    with Site() as site:
        yield site


def fetch_now(url, may_reach=lambda address: address == ip_address("127.0.0.1"), **keys):
    return asyncio.run(fetch(Request(url, **keys), may_reach))


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "127.8.8.8", "0.0.0.0", "10.1.2.3", "172.16.0.1", "192.168.1.1", "169.254.169.254"),
        *("100.64.0.1", "192.0.0.192", "168.63.129.16", "224.0.0.1", "255.255.255.255", "198.18.0.1"),
        *("::", "::1", "fe80::1", "fd00:ec2::254", "fec0::1", "ff0e::1", "::ffff:127.0.0.1", "::127.0.0.1"),
        *("64:ff9b::10.0.0.1", "64:ff9b:1::1", "2002:7f00:1::", "2001:0:4136:e378:8000:63bf:80ff:fffe"),
    ],
)
def test_an_address_that_is_not_public_is_refused(address):
    assert not is_public(ip_address(address), [])


@pytest.mark.parametrize(("address", "network"), [("93.184.216.34", "93.184.216.0/24"), ("2a00:1::5", "2a00:1::/64")])
def test_a_global_address_is_public_unless_this_machine_is_on_its_network(address, network):
    assert is_public(ip_address(address), [ip_network("10.0.0.0/8"), ip_network("fe80::/64")])
    assert not is_public(ip_address(address), [ip_network(network)])


@given(st.ip_addresses(v=4))
def test_wrapping_an_address_in_ipv6_changes_nothing(address):
    for prefix in ("::ffff:", "64:ff9b::"):
        assert is_public(IPv6Address(f"{prefix}{address}"), []) == is_public(address, [])


def test_this_machine_s_networks_are_read_from_its_interfaces():
    assert ip_network("127.0.0.0/8") in own_networks()


@pytest.mark.parametrize(
    "host",
    ["127.0.0.1", "localhost", "LOCALHOST", "127.1", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]", "a@127.0.0.1"],
)
def test_this_machine_is_refused_by_any_spelling(site, host):
    with pytest.raises(FetchError, match="not a public address"):
        fetch_now(f"http://{host}:{site.server_port}/", is_public_from_here)
    assert site.paths == []


def test_the_address_is_checked_again_at_each_redirect(site):
    verdicts = iter([True, False])

    with pytest.raises(FetchError, match="not a public address"):
        fetch_now(f"{site.url}/?to=/private", lambda address: next(verdicts))
    assert site.paths == ["/?to=/private"]


def test_a_name_is_resolved_once_and_the_checked_address_is_dialled(site, monkeypatch):
    resolve, names = socket.getaddrinfo, []

    def record(host, *others, **keys):
        names.append(host)
        return resolve("127.0.0.1", *others, **keys)

    monkeypatch.setattr(socket, "getaddrinfo", record)

    echo = json.loads(fetch_now(f"http://site.test:{site.server_port}/", headers=(("Host", "other"),)).body)

    assert [name for name in names if name != "127.0.0.1"] == ["site.test"]
    assert echo["headers"]["host"] == f"site.test:{site.server_port}"


def test_a_certificate_is_checked_against_the_name(tmp_path, monkeypatch):
    certificate = tmp_path / "certificate.pem"
    monkeypatch.setattr("apx.system.http.tls_context", lambda: ssl.create_default_context(cafile=certificate))
    site = Site()
    site.use_tls("localhost", certificate)

    with site:
        assert fetch_now(f"https://localhost:{site.server_port}/").status == 200
        with pytest.raises(FetchError, match="CERTIFICATE_VERIFY_FAILED"):
            fetch_now(f"https://127.0.0.1:{site.server_port}/")


def test_a_redirect_elsewhere_drops_credentials_and_the_body(site):
    keys = {"method": "POST", "body": b"text", "headers": (("Authorization", "Bearer key"),)}
    with Site() as other:
        near = json.loads(fetch_now(f"{site.url}/?status=307&to=/next", **keys).body)
        far = json.loads(fetch_now(f"{site.url}/?to={other.url}", **keys).body)

    assert (near["method"], near["body"], near["headers"]["authorization"]) == ("POST", "text", "Bearer key")
    assert (far["method"], far["body"], far["headers"].get("authorization")) == ("GET", "", None)


@pytest.mark.parametrize(
    ("path", "message"),
    [
        ("/?to=", "redirected more than 10 times"),
        ("/?to=file:///nowhere", "only http"),
        (f"/?size={MAX_RESPONSE_BYTES + 1}", "larger than 20 MiB"),
    ],
)
def test_a_fetch_past_a_limit_is_refused(site, path, message):
    with pytest.raises(FetchError, match=message):
        fetch_now(site.url + path)


def test_a_method_that_http_cannot_carry_is_a_failed_fetch(site):
    with pytest.raises(FetchError):
        fetch_now(site.url, method="GÉT")


FETCHES = """
const outcome = (promise) => promise.then((r) => r.arrayBuffer()).then((b) => b.byteLength, (e) => e.message);
api.context(async ({ text: url }) => {
  if (url.endsWith("/")) return outcome(api.fetch(url));
  const response = await api.fetch(`${url}/?status=307&to=/?gzip`, { method: "POST", body: "ñ", headers: { a: "b" } });
  const { body, headers } = await response.json();
  return JSON.stringify([
    response instanceof Response, response.status, response.redirected, body, headers.a,
    await Promise.all(Array.from({ length: 12 }, (_, size) => outcome(api.fetch(`${url}/?size=${size}`)))),
    await outcome(api.fetch(`${url}/?size=${20 * 2 ** 20}`)),
    typeof await outcome(api.fetch(`${url}/?gzip&size=${21 * 2 ** 20}`)),
  ]);
});
"""


def test_a_plugin_s_fetch_gives_a_response_but_never_from_this_machine(plugin, start_plugins, site):
    plugin(FETCHES, context=True, network=True)

    assert "not a public address" in start_plugins().context(f"{site.url}/")["demo"]
    assert site.paths == []

    said = start_plugins(may_reach=lambda address: address.is_loopback).context(site.url)["demo"]
    assert json.loads(said) == [True, 200, True, "ñ", "b", list(range(12)), 20 * 2**20, "string"]
