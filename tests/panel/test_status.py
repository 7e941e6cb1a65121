"""`apx status`, the panel and the metrics tell of the same things."""

from datetime import datetime, timedelta

from apx.ledger import conditions, routines
from apx.ledger.conditions import ConditionKind


def test_a_broken_config_and_a_waiting_script_are_listed_everywhere(panel, project, apx, workspace, monkeypatch):
    project.routine("backup", action="shell", command="true")
    apx.ok("apply")
    (routine,) = routines.with_id(workspace.ledger, "backup")
    waiting = "The backup waits for its script"
    conditions.record(workspace.ledger, ConditionKind.SCRIPT, routine.key, text=waiting, alert_at=0)
    last_good_config = workspace.config
    monkeypatch.setattr("tests.panel.conftest.load_config", lambda _: last_good_config)
    workspace.home.config_file.write_text("colour: blue\n")

    status = apx.json("status")

    assert status["needs_you"] == [
        {"kind": "config", "text": status["config"], "project": None, "routine": None},
        {"kind": "script", "text": waiting, "project": "acme", "routine": "backup"},
    ]
    assert status["waiting"] == [waiting]
    for words in ("config.yaml:1", waiting):
        assert words in apx.ok("status").text
        assert words in panel.words("/")


def test_every_kind_of_condition_reaches_the_status_the_panel_and_the_metrics(panel, project, apx, workspace):
    workspace.home.config_file.write_text("channels: {phone: {type: telegram, token: '1:a', chat_id: 1}}\n")
    timing = {"schedule": "0 3 * * *", "except": "holidays ES", "catch_up": "1h"}
    project.routine("backup", prompt="Look.", **timing)
    apx.ok("apply")
    (routine,) = routines.with_id(workspace.ledger, "backup")
    checked_at_source = {"config", "held", "invalid", "channel", "daily_tokens", "foreign", "fallback"}
    kinds = [kind for kind in ConditionKind if kind not in checked_at_source]
    subjects = {"doubt": "phone", **dict.fromkeys(("script", "holidays", "skill", "missed"), routine.key)}
    for kind in kinds:
        subject = subjects.get(kind, routine.project_key)
        conditions.record(workspace.ledger, kind, subject, text=f"Trouble with {kind}", alert_at=0)

    needs = apx.json("status")["needs_you"]
    metrics = panel.get("/metrics", headers={"Authorization": f"Bearer {panel.token}"}).text

    assert sorted(need["kind"] for need in needs) == sorted(kinds)
    for need in needs:
        assert need["text"] in panel.words("/")
        assert f'apx_needs_you{{kind="{need["kind"]}"}} 1\n' in metrics


def test_spent_tokens_and_a_refusing_channel_are_listed_only_while_they_apply(apx, clock, workspace):
    today = datetime.now(workspace.zone).date()
    workspace.home.config_file.write_text(f"timezone: {workspace.zone}\ndaily_tokens: 100\n")
    for day, limit in [(today, 100), (today, 50), (today - timedelta(days=1), 100)]:
        conditions.record(workspace.ledger, ConditionKind.DAILY_TOKENS, day, limit, text=f"{day} {limit}", alert_at=0)
    conditions.record(workspace.ledger, ConditionKind.CHANNEL, "removed", text="It refuses messages.", alert_at=0)

    assert [need["text"] for need in apx.json("status")["needs_you"]] == [f"{today} 100"]
