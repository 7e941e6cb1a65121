import asyncio

import pytest

from apx.notices.channels import http
from apx.notices.channels.transport import Failure, SendError
from apx.system.http import tls_context
from tests.support.channels import TelegramServer


def post(url):
    return asyncio.run(http.request("Telegram", f"{url}/bot{TelegramServer.TOKEN}/getUpdates", {}))


def test_a_certificate_must_be_trusted_before_anything_is_sent(tmp_path, monkeypatch):
    telegram = TelegramServer()
    telegram.use_tls("127.0.0.1", tmp_path / "cert.pem")
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    tls_context.cache_clear()

    with telegram:
        with pytest.raises(SendError, match="certificate") as refusal:
            post(telegram.url)
        assert (refusal.value.failure, telegram.requests) == (Failure.TRANSIENT, [])

        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "cert.pem"))
        tls_context.cache_clear()
        assert all(post(telegram.url).body["ok"] for _ in range(2))
        assert tls_context.cache_info().misses == 1


def test_a_proxy_is_used_unless_the_host_is_exempt(monkeypatch):
    with TelegramServer() as telegram, TelegramServer() as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        post(telegram.url)
        assert (len(proxy.requests), len(telegram.requests)) == (1, 0)

        monkeypatch.setenv("NO_PROXY", "127.0.0.1")
        post(telegram.url)
        assert (len(proxy.requests), len(telegram.requests)) == (1, 1)


@pytest.mark.parametrize("url", ["htps://127.0.0.1:9", "127.0.0.1"])
def test_an_address_that_is_no_web_address_is_explained_without_the_token(url):
    with pytest.raises(SendError) as refusal:
        post(url)

    assert TelegramServer.TOKEN not in str(refusal.value)
