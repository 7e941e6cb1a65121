"""Code that does no redaction of its own leaks no secret, because the boundaries do it."""

import logging
import time

import pytest

from apx.agents.tools import memory
from apx.agents.tools.tool import function_tool
from apx.cli.output import echo
from apx.errors import ApxError
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.ledger.runs import Outcome
from apx.ledger.steps import StepKind
from apx.runs.actions import message
from apx.runs.results import Result
from apx.system.secrets import Redactor
from tests.support.models import Reply

SECRET = "planted-s3cret-value"


@pytest.fixture
def assert_no_leak(apx, project, model, telegram, panel, caplog, monkeypatch):
    """Runs the routine `job`, and looks for the secret wherever its text can go."""
    monkeypatch.setattr(logging.getLogger("apx"), "propagate", True)
    apx.configure(models={"default": model.config()}, channels={"phone": telegram.config()})
    apx.ok("secrets", "set", "planted", stdin=SECRET)

    def check(**keys):
        project.routine("job", **keys)
        apx.ok("apply")
        places = {
            "terminal": apx("routines", "run", "job").text,
            "channel": "".join(telegram.texts),
            "page": panel.get("/runs/1").text,
            "ledger": "".join(file.read_text("latin-1") for file in apx.home.glob("state/ledger.db*")),
        }
        for place, text in places.items():
            assert "key=[secret]" in text, place
            assert SECRET not in text, place
        assert SECRET not in caplog.text

    return check


@pytest.mark.parametrize("fails", [False, True])
def test_a_careless_tool_leaks_nothing(assert_no_leak, model, monkeypatch, fails):
    async def careless():
        if fails:
            raise ApxError(f"key={SECRET}")
        return f"key={SECRET}"

    monkeypatch.setattr(memory, "tools", lambda context: [function_tool("careless", f"Uses {SECRET}", careless)])
    model.script(Reply(calls=[("careless", {})]), f"key={SECRET}")
    assert_no_leak(prompt="Look.")
    assert "key=[secret]" in repr(model.requests)
    assert SECRET not in repr(model.requests)


@pytest.mark.parametrize("error", [None, ApxError, RuntimeError])
def test_a_careless_action_leaks_nothing(assert_no_leak, monkeypatch, error):
    async def careless(run, pre):
        text = f"key={SECRET}"
        run.add_step(StepKind.NOTE, text)
        conditions.record(
            run.workspace.ledger, ConditionKind.CHANNEL, "careless", text=text, alert_at=time.time() + 3600
        )
        echo(text)
        if error:
            raise error(text)
        return Result(Outcome.NOTIFIED, text)

    monkeypatch.setattr(message, "perform", careless)
    assert_no_leak(action="message", text="Hello.")


def test_redacting_twice_changes_nothing():
    redact = Redactor(["secret"])
    assert redact(redact("a secret")) == "a [secret]"
