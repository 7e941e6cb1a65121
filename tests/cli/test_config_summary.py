"""Commands that need little of the config read a cached summary, which must never outlive the file's content."""

import subprocess
import sys

import pytest

TOKEN = "123456:written-out-in-the-config"


def modules_loaded_by(*words):
    program = f"import sys; from apx.cli import run; assert not run({words}); print(*sys.modules)"
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)
    return done.stdout.splitlines()[-1].split()


@pytest.mark.parametrize("command", ["status", "agenda", "routines show job --json", "tasks add Call --due friday"])
def test_a_config_that_has_not_changed_is_not_parsed_again(apx, project, command):
    project.routine("job", schedule="0 9 * * *", action="shell", command="true")
    apx.ok("apply")
    apx.ok("status")

    assert "pydantic" not in modules_loaded_by(*command.split())


NOTES = [
    ({"prompt": "Hi", "env": {"KEY": "secret://shop"}}, "The secret `shop` is not set."),
    ({"prompt": "Hi"}, "The secret `openai` is not set."),
    ({"prompt": "Hi", "model": "smart"}, "There is no model named `smart`."),
    ({"prompt": "Hi", "agent": "buyer"}, "There is no agent named `buyer`."),
    ({"prompt": "Hi", "tools": {"extensions": ["brief"]}}, "It needs the extension brief"),
    ({"action": "message", "text": "Hi"}, "The channel `phone` cannot work yet. The secret `bot` is not set."),
    ({"action": "message", "text": "Hi", "schedule": "0 23 * * *"}, "23:00 is in quiet hours"),
    ({"action": "message", "text": "Hi", "schedule": "every 2d", "max_silence": "1d"}, "`max_silence` is shorter"),
]


def test_showing_a_routine_says_what_this_machine_lacks_without_parsing_the_config(apx, project):
    apx.configure(
        models={"default": {"name": "gpt-5", "api_key": "secret://openai"}},
        channels={"phone": {"type": "telegram", "token": "secret://bot", "chat_id": "1"}},
    )
    for number, (keys, _) in enumerate(NOTES):
        project.routine(f"job{number}", **keys)
    apx.ok("apply")
    apx.ok("status")
    program = f"""
import sys
from apx.cli import run
for number in range({len(NOTES)}):
    run(["routines", "show", f"job{{number}}"])
    print("=====")
print(*sys.modules)"""

    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True)

    *shown, modules = done.stdout.split("=====")
    for text, (_, note) in zip(shown, NOTES, strict=True):
        assert f"note: {note}" in text
    assert not {"pydantic", "asyncio"} & set(modules.split())

    apx.ok("secrets", "set", "openai", stdin="sk-long-enough")
    apx.ok("secrets", "set", "bot", stdin="123:long-enough")
    assert "note:" not in apx.ok("routines", "show", "job1").out


@pytest.mark.parametrize(
    "keys",
    [{"api_key": "sk-wrïtten"}, {"base_url": "https://me:wrïtten@host:x/v1"}, {"base_url": "https://h:x/?key=wrïtten"}],
)
def test_a_model_with_a_written_credential_is_checked_and_never_cached(apx, project, keys):
    apx.configure(models={"default": {"name": "gpt-5", **keys}})
    project.routine("job", prompt="Hi")
    apx.ok("apply")
    apx.ok("status")

    assert "of the model `default`" in apx.ok("routines", "show", "job").out
    assert "tten" not in (apx.home / "state/config-summary.json").read_text().replace("has_written", "")


def test_an_edit_to_the_config_counts_at_once(apx):
    apx.configure(timezone="Asia/Tokyo")
    assert apx.json("tasks", "add", "One", "--due", "2090-03-01 09:00")["due"].endswith("+09:00")

    apx.configure(timezone="Asia/Dubai")
    assert apx.json("tasks", "add", "Two", "--due", "2090-03-01 09:00")["due"].endswith("+04:00")

    apx.configure(timezone="Nowhere")
    assert "not a time zone" in apx.json("status")["config"]


def test_credentials_are_still_redacted_and_never_cached(apx, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "sk-from-the-environment")
    apx.ok("status")
    assert apx.json("tasks", "add", "Renew sk-from-the-environment")["title"] == "Renew [secret]"

    apx.configure(channels={"phone": {"type": "telegram", "token": TOKEN, "chat_id": "1"}})
    apx.ok("status")
    assert apx.json("tasks", "add", f"Revoke {TOKEN}")["title"] == "Revoke [secret]"
    assert TOKEN not in (apx.home / "state/config-summary.json").read_text()


@pytest.mark.parametrize("damage", ["", "[]", "{", "3"])
def test_a_damaged_cache_is_made_again(apx, damage):
    apx.ok("status")
    (apx.home / "state/config-summary.json").write_text(damage)

    assert apx.json("status")["config"] is None
