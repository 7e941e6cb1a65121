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
