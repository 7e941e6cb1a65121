"""Whatever did not arrive goes by itself, without flooding the phone."""

import asyncio
import time

import pytest

from apx.errors import ApxError
from apx.notices import inbox
from apx.notices.channels import transport_for
from apx.notices.format.parts import File
from apx.notices.format.rich_text import RichText
from apx.notices.inbox import Kind
from apx.notices.outbox import Outbox
from apx.system.clock import DAY, HOUR, MINUTE
from tests.support.apx import wait_for
from tests.support.channels import HANG, HANG_UP, MailServer, TelegramServer, WhatsAppServer

UNAUTHORIZED = TelegramServer.refusal(401, "Unauthorized")


def report(number, lines=60):
    return f"Report {number}.\n" + f"A line of detail that goes on for a while, in report {number}\n" * lines


def test_what_was_refused_goes_in_one_message_with_no_other_notice_to_prompt_it(notifier, telegram, clock):
    telegram.outage = UNAUTHORIZED
    for number in range(4):
        notifier.send(f"News {number}", routine=f"r{number}")
    assert notifier.states() == ["failed"] * 4

    telegram.outage = None
    clock.move_to(asyncio.run(Outbox(notifier.workspace, "me").step()))
    notifier.deliver()
    assert [(text.count("News"), text.count("delayed")) for text in telegram.texts] == [(4, 4)]
    assert notifier.states() == ["sent"] * 4


def test_a_channel_that_keeps_refusing_is_tried_four_times_an_hour(notifier, telegram, clock):
    telegram.outage, waits = UNAUTHORIZED, []
    notice = notifier.send("News")
    for _ in range(10):
        waits.append(inbox.find(notifier.workspace, notice.id).until - time.time())
        clock.shift(waits[-1])
        notifier.deliver()

    assert waits == [5, 10, 20, 40, 80, 160, 320, 640, 900, 900]


def test_a_test_message_that_gets_through_brings_the_retries_forward(notifier, telegram, apx):
    telegram.script(UNAUTHORIZED)
    notifier.send("News")
    apx.ok("channels", "test")
    notifier.deliver()

    assert notifier.states() == ["sent"]


def test_a_retry_waits_for_the_morning_unless_it_is_an_anchor(notifier, telegram, clock):
    telegram.outage = UNAUTHORIZED
    notifier.send("News")
    notifier.send("Take your pills.", Kind.ANCHOR)
    telegram.outage = None
    clock.shift(11 * HOUR)
    notifier.deliver()
    assert notifier.states() == ["failed", "sent"]

    clock.shift(9 * HOUR)
    notifier.deliver()
    assert notifier.states() == ["sent", "sent"]


@pytest.mark.parametrize("position", range(5))
def test_a_text_that_the_service_objects_to_takes_no_other_down_with_it(notifier, telegram, clock, position):
    usual = telegram.usual_reply
    spam = telegram.refusal(400, "Bad Request: spam")
    telegram.usual_reply = lambda path, headers, body: spam if "Casino" in body["text"] else usual(path, headers, body)
    for number in range(5):
        notifier.record("Casino" if number == position else f"News {number}")
    notifier.deliver()
    notifier.send("Later news", Kind.ANCHOR)
    for _ in range(2):
        clock.shift(HOUR)
        notifier.deliver()

    assert notifier.states() == ["failed" if number == position else "sent" for number in range(6)]


def test_a_service_that_never_answers_gets_one_marked_copy_and_one_more_when_it_works(notifier, telegram, clock):
    telegram.outage = HANG_UP
    notifier.send("News", Kind.ANCHOR)
    for _ in range(3):
        clock.shift(DAY)
        notifier.deliver()
    assert ["possibly repeated" in text for text in telegram.texts] == [False, True]

    telegram.outage = None
    notifier.send("More", Kind.ANCHOR)
    assert notifier.states() == ["sent", "sent"]


def test_what_a_kill_left_unsent_goes_at_the_next_start(notifier, telegram, apx):
    for number in range(10):
        notifier.record(report(number, lines=18), Kind.ANCHOR)
    telegram.script(None, HANG)
    with apx.spawn("serve", "--once") as process:
        wait_for(lambda: len(telegram.requests) == 2)
        process.kill()
    assert "Report 9." not in "".join(telegram.texts)
    apx.ok("serve", "--once")

    assert "possibly repeated\nReport 9." in "".join(telegram.texts)
    assert notifier.states() == ["sent"] * 10


def test_a_nights_backlog_is_three_parts_and_an_anchor_goes_first(notifier, telegram, clock):
    clock.shift(11 * HOUR)
    for number in range(600):
        notifier.record(report(number), routine=f"r{number % 3}")
    notifier.deliver()
    clock.shift(9 * HOUR)
    notifier.send("Take your pills.", Kind.ANCHOR)

    anchor, *digest = telegram.texts
    ((name, content),) = telegram.files
    assert (anchor, name) == ("Take your pills.", "notices.txt")
    assert len(digest) <= 2
    assert "the latest of 200\nReport 599." in "".join(digest)
    assert all(report(number) in content.decode() for number in range(600))
    assert set(notifier.states()) == {"sent"}


def test_a_digest_has_the_first_lines_of_each_notice(notifier, telegram):
    for number in range(30):
        notifier.record(report(number), routine="stock")
    notifier.deliver()

    assert all(f"Report {number}.\nA line" in "".join(telegram.texts) for number in range(30))
    assert (len(telegram.texts), len(telegram.files)) == (2, 1)


def test_an_anchor_goes_ahead_of_the_rest_of_a_message_that_was_cut_short(notifier, telegram, clock):
    telegram.script(None, (503, b""))
    notifier.send("a" * 4096 + "b")
    clock.shift(MINUTE)
    notifier.send("Take your pills.", Kind.ANCHOR)

    assert telegram.texts[1:] == ["Take your pills.", "b"]


def test_a_file_resumes_after_an_outage_and_a_refused_one_does_not_repeat_the_text(notifier, telegram, clock):
    telegram.script(None, None, (503, b""))
    notifier.send(report(1, lines=500), Kind.ANCHOR)
    clock.shift(MINUTE)
    notifier.deliver()
    assert (len(telegram.texts), len(telegram.files)) == (2, 1)

    telegram.script(None, None, telegram.refusal(400, "Bad Request: not enough rights to send documents"))
    notice = notifier.send(report(2, lines=500), Kind.ANCHOR)
    assert (notice.state, notice.reason[:23]) == ("sent", "notices.txt was refused")


def test_mail_gets_the_rest_as_an_attachment(notifier):
    with MailServer() as mail:
        notifier.configure(channels={"mail": mail.config()})
        assert notifier.send(report("é", lines=3000)).state == "sent"

    (attachment,) = mail.mails[-1].iter_attachments()
    assert len(mail.mails) == 2
    assert report("é", lines=3000) in attachment.get_payload(decode=True).decode()


def test_a_channel_that_takes_no_files_gets_three_parts_and_the_inbox_says_so(notifier, unpaced):
    with WhatsAppServer() as whatsapp:
        notifier.configure(channels={"wa": whatsapp.config(template="apx_notice")})
        for number in range(100):
            notifier.record(report(number), routine=f"r{number}")
        notifier.deliver()

    assert len(whatsapp.texts) == 3
    assert whatsapp.texts[-1].endswith("more. The rest is in `apx inbox`.")
    assert inbox.find(notifier.workspace, 100).reason.startswith("shortened")


@pytest.mark.parametrize(("template", "status"), [(None, "accepted"), ("apx_notice", "held_for_quality_assessment")])
def test_what_whatsapp_may_yet_drop_is_unknown_and_is_not_repeated_in_vain(notifier, unpaced, clock, template, status):
    with WhatsAppServer() as whatsapp:
        notifier.configure(channels={"wa": whatsapp.config(template=template)})
        whatsapp.outage = 200, {"messages": [{"id": "wamid.1", "message_status": status}]}
        for text in ("First", "Second"):
            notifier.send(text, Kind.ANCHOR)
            clock.shift(DAY)
        notifier.deliver()

    # The second is the alert that says so.
    assert (notifier.states(), len(whatsapp.requests)) == (["unknown"] * 3, 3)


def test_a_transport_returns_the_services_id_for_a_text_and_for_a_file(notifier, telegram):
    workspace = notifier.workspace
    transport = transport_for(workspace.config.channels["phone"], workspace.secrets)

    assert asyncio.run(transport.send(RichText("Hello"))).message_id == "1"
    assert asyncio.run(transport.send_file(File("a.bin", b"\x00\xff"))).message_id == "2"
    assert telegram.files == [("a.bin", b"\x00\xff")]


@pytest.mark.parametrize(
    ("hours", "goes"), [("22:00-07:30", "21:00"), ("22:00-24:00", "21:00"), ("0:00-7:00", "23:00")]
)
def test_what_a_routines_share_held_back_goes_before_quiet_hours(notifier, telegram, clock, hours, goes):
    notifier.configure(channels={"phone": telegram.config()}, budget={"daily_cap": 2, "quiet_hours": hours})
    notifier.send("First", routine="a")
    held = notifier.send("Second", routine="a")
    assert time.strftime("%a %H:%M", time.gmtime(held.until)) == f"Mon {goes}"

    clock.move_to(held.until)
    notifier.deliver()
    notifier.send("Past the cap", routine="a")
    assert notifier.states() == ["sent", "sent", "held"]


def test_quiet_hours_may_end_at_24(notifier, telegram, clock):
    notifier.configure(channels={"phone": telegram.config()}, budget={"quiet_hours": "22:00-24:00"})
    clock.shift(11 * HOUR)

    assert notifier.send("News").until == time.time() + HOUR


def test_a_notice_that_may_have_arrived_stays_unknown_when_its_resend_is_refused(notifier, telegram, apx):
    telegram.script(HANG_UP, UNAUTHORIZED)
    notice = notifier.send("News")

    assert apx("inbox", "resend", notice.id).exit_code == 1
    assert notifier.states() == ["unknown"]


def test_send_now_says_when_the_service_has_asked_for_a_wait(notifier, telegram):
    telegram.script(telegram.refusal(429, "Too Many Requests", retry_after=600))
    notice = notifier.send("News")
    inbox.resend(notifier.workspace, [notice.id], shown="pending")

    assert inbox.describe_resend(notifier.workspace, notice.id, time.time()).startswith("It goes at Mon 4 Jan 12:10")


def test_send_now_from_a_stale_page_sends_nothing(notifier, telegram):
    notice = notifier.send("News")
    with pytest.raises(ApxError, match="Already sent"):
        inbox.resend(notifier.workspace, [notice.id], shown="held")
    notifier.deliver()

    assert telegram.texts == ["News"]
