import contextlib
import os
import pty
import subprocess
import sys

import pytest
import yaml

from apx.setup import config_edits
from apx.setup.channel import ChannelQuestions
from apx.setup.config_edits import Credential
from apx.setup.model import ModelQuestions
from apx.setup.wizard import run_interactive
from apx.spec.config import Config
from tests.support.apx import wait_for
from tests.support.channels import WhatsAppServer
from tests.support.models import error
from tests.support.prompter import Owner

KEY = "sk-the-right-key"
COMMENTED = """\
# My settings
models:
  default:  # the everyday one
    name: old   # cheap
    base_url: http://127.0.0.1:1/v1
    api_key: secret://model
    max_output: 500
  other: {name: big, base_url: "http://127.0.0.1:1/v1", api_key: secret://model}

# Leave me in peace.
budget: {daily_cap: 3}
"""


def wrote(chat_id, name, **message):
    return {"update_id": 1, "message": {"chat": {"id": chat_id, "first_name": name}, **message}}


def config_of(workspace):
    return yaml.safe_load(workspace.home.config_file.read_text())


class Terminal:
    def __init__(self, apx, *arguments):
        self._ours, theirs = pty.openpty()
        os.set_blocking(self._ours, False)
        command = [sys.executable, "-m", "apx", *arguments]
        self.process = subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs, start_new_session=True)
        apx.processes.append(self.process)
        self._theirs, self.screen, self._seen = theirs, b"", 0

    def expect(self, words):
        wait_for(lambda: words.encode() in self._read()[self._seen :])
        self._seen = self.screen.index(words.encode(), self._seen) + len(words)

    def answer(self, question, line):
        self.expect(question)
        # The space comes last: a hidden prompt throws away whatever is typed before it.
        self.expect(": ")
        os.write(self._ours, f"{line}\n".encode())

    def close(self):
        os.close(self._ours)
        os.close(self._theirs)

    def _read(self):
        with contextlib.suppress(BlockingIOError):
            self.screen += os.read(self._ours, 4096)
        return self.screen


def test_a_new_user_gets_from_nothing_to_a_message_on_the_phone(apx, workspace, model, telegram):
    terminal = Terminal(apx, "setup", "--api-url", telegram.url)
    terminal.answer("Who serves", "9")
    terminal.answer("Who serves", "3")
    terminal.answer("v1]", f" {model.url} ")
    terminal.answer("model's name", "scripted")
    terminal.answer("API key", KEY)
    terminal.answer("Where should", "")
    terminal.answer("token (hidden)", telegram.TOKEN)
    terminal.expect("Send your bot a message")
    telegram.updates = [wrote(1234, "Ana"), wrote(666, "Stranger\x1b[2J")]
    terminal.answer("chat id)", "")
    terminal.answer("Which chat", "2")
    terminal.answer("Answer notices", "")
    terminal.answer("time zone", "Europe/Madrid")
    terminal.answer("Add its routines?", "")
    terminal.answer("as a service?", "n")
    terminal.expect("apx doctor")
    assert terminal.process.wait() == 0
    terminal.close()

    assert [(request.key, bool(request.tools)) for request in model.requests] == [(KEY, True)]
    assert len(telegram.texts) == 1
    assert config_of(workspace) == {
        "models": {"default": model.config(api_key="secret://model")},
        "channels": {"telegram": telegram.config(token="secret://telegram", chat_id=1234, replies=True)},
        "timezone": "Europe/Madrid",
    }
    assert (workspace.secrets.get("model"), workspace.secrets.get("telegram")) == (KEY, telegram.TOKEN)
    assert len(apx.json("routines")) == 4
    for unwanted in (KEY, telegram.TOKEN, "\x1b[2J"):
        assert unwanted.encode() not in terminal.screen


def test_running_it_again_and_taking_every_default_changes_and_sends_nothing(apx, workspace, system, model, telegram):
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()})
    apx.ok("init", "--secretary")
    apx.ok("routines", "rm", "watch")
    before = workspace.home.config_file.read_bytes()
    system.refuses("systemctl", "Failed to connect to bus")
    system.refuses("launchctl", "Failed to connect to bus")
    owner = Owner(
        *(
            (words, None)
            for words in ("another model", "Change", "test message", "Answer notices", "time zone", "service")
        )
    )
    run_interactive(workspace, owner, None)

    assert (workspace.home.config_file.read_bytes(), model.requests, telegram.requests) == (before, [], [])
    assert len(apx.json("routines")) == 3
    assert any("Failed to connect" in line for line in owner.heard)


def test_without_a_model_the_secretary_is_added_only_on_request_and_with_a_warning(apx, workspace):
    owner = Owner(
        *(("Who serves", "None"), ("Where", "None"), ("time zone", None), ("needs a model", None), ("service", False))
    )
    run_interactive(workspace, owner, None)
    assert apx.json("routines") == []

    assert "until there is a model" in apx.ok("setup", "--secretary").err
    assert len(apx.json("routines")) == 4


def test_a_key_that_is_refused_changes_nothing_and_is_not_shown(workspace, model):
    workspace.home.config_file.write_text(COMMENTED)
    workspace.secrets.set("model", "sk-for-the-old-server")
    model.script(error(401, "Incorrect API key provided: sk-the-wrong-key"))
    owner = Owner(
        *(("another model", True), ("Who serves", "Another"), ("address", model.url), ("name", "new")),
        *(("API key, if", "sk-the-wrong-key"), ("Try again", False)),
    )
    ModelQuestions(workspace, owner).ask()

    assert [request.key for request in model.requests] == ["sk-the-wrong-key"]
    assert "Incorrect API key provided: [secret]" in owner.heard[-1]
    assert (workspace.home.config_file.read_text(), workspace.secrets.names()) == (COMMENTED, ["model"])


def test_saving_keeps_comments_other_keys_and_a_secret_that_something_else_uses(workspace):
    workspace.home.config_file.write_text(COMMENTED)
    workspace.secrets.set("model", "sk-for-the-old-server")
    entry = config_edits.model_entry("openai", "new", "http://127.0.0.1:2/v1", Credential("api_key", "model", KEY))
    for _ in range(2):
        config_edits.save(workspace, entry)

    expected = COMMENTED.replace("name: old", "name: new").replace(":1/v1\n", ":2/v1\n")
    expected = expected.replace("secret://model\n", "secret://model-2\n").replace(
        "500\n", "500\n    provider: openai\n"
    )
    assert workspace.home.config_file.read_text() == expected
    assert {name: workspace.secrets.get(name) for name in workspace.secrets.names()} == {
        "model": "sk-for-the-old-server",
        "model-2": KEY,
    }


@pytest.mark.parametrize(
    "text", ["", "# Only a comment", "models:\n", "models: {}\r\n", "{}", "---\nmodels:  # none yet\n"]
)
def test_a_config_with_nothing_in_it_yet_takes_a_model(workspace, text):
    workspace.home.config_file.write_bytes(text.encode())
    config_edits.save(workspace, config_edits.model_entry("openai", "1.10", "http://127.0.0.1:2/v1", None))
    assert workspace.config.models["default"].name == "1.10"


def test_a_stored_key_is_offered_only_to_the_server_that_it_was_given_for():
    config = Config(models={"default": {"name": "m", "api_key": "secret://openai"}})

    assert config_edits.reusable_api_key(config, "openai", None) == "secret://openai"
    assert config_edits.reusable_api_key(config, "anthropic", None) is None
    assert config_edits.reusable_api_key(config, "openai", "http://127.0.0.1:2/v1") is None


@pytest.mark.parametrize(
    ("answers", "stored"),
    [
        ([("Who serves", "OpenAI"), ("name", "m"), ("OPENAI_API_KEY", None)], [KEY]),
        ([("Who serves", "Another"), ("address", "http://127.0.0.1:2/v1"), ("name", "m"), ("needs one", "")], []),
    ],
)
def test_a_key_in_the_environment_is_offered_as_a_secret_for_its_provider_alone(
    workspace, monkeypatch, answers, stored
):
    monkeypatch.setenv("OPENAI_API_KEY", KEY)
    monkeypatch.setattr(config_edits, "check_entry", lambda *_: None)  # The provider's own server is not ours to call.
    ModelQuestions(workspace, Owner(*answers)).ask()

    assert workspace.secrets.values() == stored
    assert KEY not in workspace.home.config_file.read_text()


def test_a_wrong_token_can_be_tried_again_and_a_bot_with_a_webhook_takes_a_typed_chat_id(workspace, telegram):
    telegram.script(None, telegram.refusal(409, "Conflict: can't use getUpdates method while webhook is active"))
    owner = Owner(
        *(("Where", "Telegram"), ("token", "1:wrong"), ("Try again", None)),
        *(("Where", "Telegram"), ("token", telegram.TOKEN), ("Your chat id", "1234"), ("Answer notices", None)),
    )
    ChannelQuestions(workspace, owner, telegram.url).ask()

    assert any("check the token" in line for line in owner.heard)
    assert (len(telegram.texts), workspace.secrets.values()) == (1, [telegram.TOKEN])


def test_moving_to_a_topic_keeps_the_bot_and_the_channels_name(apx, workspace, telegram):
    apx.configure(channels={"phone": telegram.config(chat_id=1)})
    telegram.updates = [wrote(1234, "Shop", message_thread_id=15, is_topic_message=True)]
    owner = Owner(
        ("Change", True),
        ("Where", "Telegram"),
        ("same bot", None),
        ("Which chat", "topic 15"),
        ("Answer notices", False),
    )
    ChannelQuestions(workspace, owner, None).ask()

    assert telegram.messages[0]["message_thread_id"] == 15
    assert config_of(workspace) == {
        "channels": {"phone": telegram.config(token="secret://telegram", chat_id=1234, thread_id=15)}
    }


def test_replies_can_be_turned_on_later_and_a_group_asks_who_the_owner_is(apx, workspace, telegram):
    apx.configure(channels={"phone": telegram.config(chat_id=-100)})
    members = ({"id": 7, "first_name": "Ana"}, {"id": 8, "first_name": "Bo"})
    telegram.updates = [wrote(-100, "Shop", **{"from": member}) for member in members]
    owner = Owner(("Change", None), ("test message", None), ("Answer notices", True), ("Who are you", "Ana"))
    ChannelQuestions(workspace, owner, None).ask()

    assert config_of(workspace) == {"channels": {"phone": telegram.config(chat_id=-100, replies=True, owners=[7])}}


def test_a_channel_of_another_type_is_added_beside_the_old_one_and_becomes_the_usual(apx, workspace, telegram):
    apx.configure(channels={"phone": telegram.config()})
    with WhatsAppServer() as whatsapp:
        owner = Owner(
            *(("Change", True), ("Where", "WhatsApp"), ("token", whatsapp.TOKEN)),
            *(("sending number", "10"), ("Your number", "+54911")),
            *(("template", "apx_notice"), ("language", None), ("arrive", True)),
        )
        ChannelQuestions(workspace, owner, whatsapp.url).ask()

    assert (list(workspace.config.channels), workspace.config.notify) == (["phone", "whatsapp"], "whatsapp")
    assert whatsapp.messages[0]["to"] == "+54911"
    assert workspace.config.channels["whatsapp"].template == "apx_notice"


def test_a_whatsapp_channel_whose_test_did_not_arrive_is_not_saved(workspace):
    with WhatsAppServer() as whatsapp:
        owner = Owner(
            *(("Where", "WhatsApp"), ("token", whatsapp.TOKEN), ("sending number", "10"), ("Your number", "+54911")),
            *(("template", "apx_notice"), ("language", None), ("arrive", False), ("Try again", False)),
        )
        ChannelQuestions(workspace, owner, whatsapp.url).ask()

    assert (workspace.config.channels, workspace.secrets.names()) == ({}, [])
    assert "did not deliver it. Check your number" in owner.heard[-1]


def test_a_script_sets_everything_up_with_flags_and_stored_secrets(apx, workspace, model, telegram):
    apx.ok("secrets", "set", "key", stdin=KEY)
    apx.ok("secrets", "set", "bot", stdin=telegram.TOKEN)
    apx.ok(
        *("setup", "--model", "scripted", "--provider", "anthropic", "--base-url", model.url, "--key-secret", "key"),
        *("--telegram", "secret://bot", "--chat-id", "1234", "--api-url", telegram.url),
        *("--timezone", "Asia/Tokyo", "--secretary"),
    )

    assert [(request.is_anthropic, request.key) for request in model.requests] == [(True, KEY)]
    assert config_of(workspace) == {
        "models": {"default": model.config("anthropic", api_key="secret://key")},
        "channels": {"telegram": telegram.config(token="secret://bot")},
        "timezone": "Asia/Tokyo",
    }
    assert (len(telegram.texts), len(apx.json("routines"))) == (1, 4)


def test_a_script_that_names_only_the_model_keeps_its_server_and_key(apx, workspace, monkeypatch):
    monkeypatch.setattr(config_edits, "check_entry", lambda *_: None)  # If this went wrong, it would call the provider.
    workspace.home.config_file.write_text(COMMENTED)
    apx.ok("setup", "--model", "new")

    model = workspace.config.models["default"]
    assert (model.name, model.base_url, model.api_key) == ("new", "http://127.0.0.1:1/v1", "secret://model")


def test_a_script_that_goes_wrong_is_told_why_and_changes_nothing(apx, workspace, system, telegram):
    workspace.secrets.set("bot", telegram.TOKEN)
    system.crashes_the_service()
    for arguments, exit_code, words in (
        ((), 2, "needs a terminal"),
        (("--base-url", telegram.url), 2, "--base-url needs --model"),
        (("--model", "m", "--base-url", telegram.url, "--key-secret", KEY), 2, "the name of a secret"),
        (("--model", "m", "--base-url", "localhost:1"), 1, "not a web address"),
        (("--telegram", "bot", "--api-url", telegram.url), 2, "apx channels chats"),
        (("--telegram", "bot", "--chat-id", "5", "--api-url", telegram.url), 1, "chat not found"),
        (("--timezone", "Mars"), 1, "not a time zone"),
        (("--service",), 1, "did not start"),
    ):
        said = apx("setup", *arguments)
        assert (said.exit_code, words in said.err, KEY in said.text) == (exit_code, True, False), said.text
    assert not workspace.home.config_file.exists()


def test_a_broken_config_is_reported_and_left_as_it_is(apx, workspace):
    workspace.home.config_file.write_text("modls: {}\n")
    assert "config.yaml:1" in apx("setup", "--timezone", "UTC").err
    assert workspace.home.config_file.read_text() == "modls: {}\n"
