import pytest

from tests.support.channels import WhatsAppServer


@pytest.fixture
def whatsapp(notifier, unpaced):
    with WhatsAppServer() as whatsapp:
        notifier.configure(channels={"wa": whatsapp.config(template="apx_notice", language="es")})
        yield whatsapp


def test_a_template_is_filled_flattened_and_split_to_fit(notifier, whatsapp):
    lines = [f"item{n}\t      needs ordering" for n in range(100)]

    assert notifier.send("\n\n".join(lines)).state == "sent"
    assert len(whatsapp.texts) > 1
    assert "".join(whatsapp.texts) == " | ".join(f"item{n} needs ordering" for n in range(100))
    assert whatsapp.messages[0]["template"]["language"] == {"code": "es"}


def test_a_named_placeholder_is_filled_by_its_name(notifier, whatsapp):
    notifier.configure(channels={"wa": whatsapp.config(template="apx_notice", parameter="update")})
    notifier.send("Hello")

    assert whatsapp.messages[0]["template"]["components"][0]["parameters"][0]["parameter_name"] == "update"


def test_without_a_template_free_text_goes_and_the_test_warns_of_the_window(notifier, whatsapp, apx):
    assert not apx.ok("channels", "test", "wa").err
    notifier.configure(channels={"wa": whatsapp.config()})
    notifier.send("**Low**:\n[flour](https://example.com/f)", markdown=True)

    assert whatsapp.texts[1].startswith("Low:\nflour (https://example.com/f)\n\napx: this channel has no `template`")
    assert "24 hours" in apx.ok("channels", "test", "wa").err
    assert "24 hours" in apx.ok("channels").out


@pytest.mark.parametrize(
    ("code", "status", "state"),
    [(130429, 400, "pending"), (131016, 503, "pending"), (131047, 400, "failed"), (132001, 404, "failed")],
)
def test_throttling_is_retried_and_a_refusal_is_not(notifier, whatsapp, code, status, state):
    whatsapp.script(whatsapp.refusal(code, "No", status))

    assert notifier.send("Hello").state == state


def test_a_token_that_the_service_repeats_is_masked(notifier, whatsapp):
    notifier.configure(channels={"wa": whatsapp.config(token="a-wrong-token")})

    assert notifier.send("Hello").reason == "WhatsApp answered error 190: Malformed access token [secret]"
