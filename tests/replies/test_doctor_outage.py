import pytest

from tests.support.channels import TelegramServer


@pytest.mark.parametrize("flags", [[], ["--offline"]])
def test_the_doctor_reports_one_outage_once(shop, flags):
    shop.configure(models={})
    shop.project.routine("hi", action="message", text="Hi")
    shop.apx.ok("apply")
    shop.bot.outage = TelegramServer.refusal(502, "Bad Gateway")
    shop.apx("routines", "run", "hi")
    shop.poll()
    assert len(shop.apx.json("status")["needs_you"]) == 2

    findings = shop.apx.json("doctor", *flags)

    assert len([each for each in findings if "Bad Gateway" in each["message"]]) == 1
