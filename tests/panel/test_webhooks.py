import hmac
import json
import socket
import sqlite3
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from apx.ledger import requests
from apx.scheduler import webhooks
from tests.support.apx import wait_for

SECRET = "a long shared secret"
BEARER = {"Authorization": f"Bearer {SECRET}"}


def signed(body, secret=SECRET):
    return {"X-Hub-Signature-256": f"sha256={hmac.new(secret.encode(), body, 'sha256').hexdigest()}"}


@pytest.fixture(autouse=True)
def deploy(project, apx):
    apx.ok("secrets", "set", "hook", stdin=SECRET)
    project.routine("deploy", action="message", text="Got {{pre_output}}", webhook="secret://hook")
    apx.ok("apply")


@pytest.fixture
def deliver(panel):
    with httpx2.Client(base_url=panel.origin, trust_env=False, verify=False, timeout=60) as sender:
        yield (
            lambda body=b"{}", headers=BEARER, to="acme/deploy": (
                sender.post(f"/hooks/{to}", content=body, headers=headers).status_code
            )
        )


@pytest.fixture
def waiting(workspace):
    return lambda: requests.count_waiting(workspace.ledger, workspace.routine("deploy").key)


def test_a_delivery_needs_the_secret_or_a_signature_of_its_very_body(deliver, waiting, panel):
    wrong = [{}, {"Authorization": "Bearer no"}, {"Authorization": f"Bearer {panel.token}"}, signed(b"other")]
    wrong += [signed(b"{}", "no"), {"X-Hub-Signature-256": b"sha256=\xff"}, {"Authorization": b"Bearer \xff"}]

    assert {deliver(headers=headers) for headers in wrong} == {401}
    assert waiting() == 0
    assert deliver() == deliver(headers=signed(b"{}") | {"Host": "shop.example", "Origin": "https://x.example"}) == 202
    assert waiting() == 2


def test_githubs_signed_ping_is_answered_and_starts_no_run(deliver, waiting):
    assert deliver(headers=signed(b"{}") | {"X-GitHub-Event": "ping"}) == 200
    assert deliver(headers=signed(b"{}", "no") | {"X-GitHub-Event": "ping"}) == 401
    assert waiting() == 0


def test_a_repeated_delivery_is_recorded_once_even_when_the_copies_arrive_together(deliver, waiting):
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: deliver(headers=BEARER | {"X-GitHub-Delivery": "d-1"}), range(8))

    assert Counter(statuses) == {202: 1, 200: 7}
    assert waiting() == 1


def test_a_routine_that_cannot_run_here_refuses_and_takes_the_same_delivery_later(deliver, waiting, apx, project):
    headers = BEARER | {"Idempotency-Key": "k"}
    project.routine("there", action="shell", command="true", webhook="secret://hook", runs_on="another-machine")
    project.routine("plain", action="shell", command="true")
    project.routine("unset", action="shell", command="true", webhook="secret://unset")
    apx.ok("apply")
    assert [deliver(to=f"acme/{name}") for name in ("there", "plain", "absent", "unset")] == [409, 404, 404, 503]
    assert deliver(to="home/deploy") == 404

    for stop, start in ((("routines", "off"), ("routines", "on")), (("pause",), ("resume",))):
        apx.ok(*stop, "deploy")
        assert deliver(headers=headers) == 409
        apx.ok(*start, "deploy")

    assert (deliver(headers=headers), waiting()) == (202, 1)


def test_a_body_past_the_limit_is_refused_whether_or_not_its_length_is_told(deliver, waiting):
    largest = b"x" * webhooks.MAX_BODY_BYTES

    assert deliver(largest + b"x") == deliver(iter([largest, b"x"])) == 413
    assert waiting() == 0
    assert [deliver(largest) for _ in range(5)] == [202, 202, 202, 202, 429]


def test_a_body_that_stalls_is_refused_and_its_connection_is_closed(panel, waiting, monkeypatch):
    monkeypatch.setattr("apx.panel.webhooks._UPLOAD_TIMEOUT", 0.05)
    head = f"POST /hooks/acme/deploy HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {SECRET}\r\nContent-Length: 9\r\n\r\n"

    with socket.create_connection((panel.base_url.host, panel.base_url.port), 40) as sender:
        sender.sendall(f"{head}half".encode())
        with sender.makefile("rb") as stream:
            answer = stream.read()

    assert answer.startswith(b"HTTP/1.1 408")
    assert b"connection: close" in answer.lower()
    assert waiting() == 0


def test_a_sender_that_waits_to_be_asked_for_its_body_is_asked(panel, waiting):
    head = f"POST /hooks/acme/deploy HTTP/1.1\r\nHost: a\r\nAuthorization: Bearer {SECRET}\r\nContent-Length: 3\r\n"

    with socket.create_connection((panel.base_url.host, panel.base_url.port), 40) as sender:
        sender.sendall(f"{head}Expect: 100-continue\r\n\r\n".encode())
        assert sender.recv(1000).startswith(b"HTTP/1.1 100")
        sender.sendall(b"rye")
        assert sender.recv(1000).startswith(b"HTTP/1.1 202")

    assert waiting() == 1


def test_only_so_many_bytes_may_be_arriving_and_a_refusal_frees_its_share(deliver, waiting, monkeypatch):
    monkeypatch.setattr("apx.panel.webhooks._MAX_BUFFERED_BYTES", 1000)

    assert [deliver(b"x" * size) for size in (1001, 1000, 1000)] == [429, 202, 202]
    assert waiting() == 2


def test_a_delivery_that_cannot_be_recorded_is_refused_and_keeps_its_id(deliver, waiting, monkeypatch):
    headers = BEARER | {"Idempotency-Key": "k"}
    connect = sqlite3.connect
    with monkeypatch.context() as disk:
        disk.setattr(sqlite3, "connect", lambda path, **options: connect(f"file:{path}?mode=ro", uri=True, **options))
        assert deliver(headers=headers) == 503

    assert (deliver(headers=headers), waiting()) == (202, 1)


def test_a_secret_that_cannot_be_read_is_a_reason_to_send_again_later(deliver, apx):
    file = next(path for path in (apx.home / "state").glob("secrets/*") if SECRET in path.read_text())
    file.unlink()
    file.symlink_to(file)

    assert deliver() == 503


def test_an_address_with_a_slash_at_its_end_is_not_redirected(deliver, waiting):
    assert [deliver(to=to) for to in ("acme/deploy/", "acme", "", "acme/deploy/more")] == [202, 404, 404, 404]
    assert waiting() == 1


def test_a_burst_queues_up_to_the_limit(deliver, waiting):
    with ThreadPoolExecutor(8) as pool:
        statuses = pool.map(lambda _: deliver(), range(webhooks.MAX_WAITING + 5))

    assert Counter(statuses) == {202: webhooks.MAX_WAITING, 429: 5}
    assert waiting() == webhooks.MAX_WAITING


def test_deliveries_outlive_a_restart_and_run_in_order_with_their_bodies(deliver, apx, project):
    project.routine("pedido año", action="message", pre="wc -c", text="{{pre_output}} bytes", webhook="secret://hook")
    apx.ok("apply")
    assert deliver(b"first") == deliver(b"second") == 202

    origin = apx.serve().url.partition("/?")[0]
    wait_for(lambda: len(apx.notices()) == 2)
    body = json.dumps(["x"] * 100_000).encode()
    httpx2.post(f"{origin}/hooks/acme/pedido año", content=body, headers=signed(body), trust_env=False, timeout=40)

    wait_for(lambda: len(apx.notices()) == 3)
    assert apx.notices() == ["Got first", "Got second", f"{len(body)} bytes"]


def test_a_failed_delivery_is_retried_once_from_its_page(deliver, panel, apx, project):
    project.routine("deploy", action="message", pre="cat - gone", text="Got {{pre_output}}", webhook="secret://hook")
    apx.ok("apply")
    deliver(b"rye")
    apx.ok("serve", "--once")
    project.file("gone", "")
    assert "Retry" in panel.words("/runs/1")

    assert [panel.act("/runs/1/retry").status_code for _ in range(2)] == [200, 422]

    apx.ok("serve", "--once")
    assert "Got rye" in apx.notices()
    assert "Retry" not in panel.words("/runs/1") + panel.words("/runs/2")


def test_deliveries_that_a_pause_overtakes_alert_once_and_can_be_sent_again(deliver, apx):
    first, second = (BEARER | {"X-GitHub-Delivery": name} for name in "ab")
    assert (deliver(b"one", first), deliver(b"two", second)) == (202, 202)
    apx.ok("pause", "deploy")
    apx.ok("serve", "--once")
    apx.ok("resume", "deploy")

    assert deliver(b"one", first) == 202
    apx.ok("serve", "--once")

    alert, notice = apx.notices()
    assert ("did not run" in alert, notice) == (True, "Got one")
    assert apx.outcomes("deploy") == ["missed", "missed", "notified"]
