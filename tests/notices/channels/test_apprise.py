import logging

import pytest

from apx.notices.channels.apprise_process import send
from apx.notices.channels.transport import Failure
from tests.support.channels import HANG_UP, MailServer, TelegramServer, unused_port


@pytest.fixture
def mail():
    with MailServer() as mail:
        yield mail


@pytest.fixture(autouse=True)
def _own_log_handlers(monkeypatch):
    monkeypatch.setattr(logging.getLogger("apprise"), "handlers", [])


def test_mail_reaches_a_real_smtp_server_with_its_text_as_text(notifier, mail, tmp_path):
    (tmp_path / "json.py").write_text("raise SystemExit('A module of the current folder was loaded.')")
    notifier.configure(channels={"mail": mail.config()})

    assert notifier.send("**Añadir** <b>harina</b> & sal", routine="low-stock", markdown=True).state == "sent"
    assert mail.texts[0].strip() == "Añadir <b>harina</b> & sal"
    assert (mail.mails[0]["subject"], mail.mails[0]["to"]) == ("apx: low-stock", "owner@example.com")
    assert "<b>" not in "".join(
        part.get_content() for part in mail.mails[0].walk() if part.get_content_subtype() == "html"
    )


@pytest.mark.parametrize(
    ("answer", "failure"),
    [("451 Try later", Failure.TRANSIENT), ("554 Rejected", Failure.PERMANENT), (HANG_UP, Failure.UNKNOWN)],
)
def test_a_mail_servers_answer_decides_whether_to_try_again(mail, answer, failure):
    mail.script(answer)

    assert send(mail.config()["url"], "apx", "Hello")[0] == failure


@pytest.mark.parametrize(
    ("answer", "failure"),
    [((200, {}), None), ((503, {}), Failure.TRANSIENT), ((403, {}), Failure.PERMANENT), (HANG_UP, Failure.UNKNOWN)],
)
def test_a_web_services_answer_decides_whether_to_try_again(answer, failure):
    with TelegramServer() as service:
        service.script(answer)
        outcome, reason = send(f"json://127.0.0.1:{service.server_port}/private-path", "apx", "Hello")

    assert outcome == failure
    assert "private-path" not in reason


@pytest.mark.parametrize("url", ["json://127.0.0.1:{}", "mailto://127.0.0.1:{}?from=a@example.com&to=b@example.com"])
def test_a_server_that_is_down_is_tried_again(url):
    with unused_port() as closed:
        outcome = send(url.format(closed.getsockname()[1]), "apx", "Hello")

    assert outcome == (Failure.TRANSIENT, "Apprise could not deliver it (ConnectionRefusedError)")


def test_a_url_that_means_nothing_is_refused_without_being_repeated():
    assert send("nonsense://hunter2", "apx", "Hello") == (
        Failure.PERMANENT,
        "Apprise does not understand this channel's `url`",
    )
