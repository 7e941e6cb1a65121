import time

from apx.ledger import next_slots
from apx.spec.actions import ACTIONS, MODEL_ACTIONS


def test_looking_for_due_agents_and_feeds_does_not_go_through_the_due_commands(workspace, monkeypatch):
    ledger, now = workspace.ledger, time.time()
    plans = []

    def explain(sql, *values):
        plans.extend(ledger.execute(f"EXPLAIN QUERY PLAN {sql}", *values))
        return []

    monkeypatch.setattr(ledger, "rows", explain)

    next_slots.due(ledger, now, MODEL_ACTIONS, [], 16)
    next_slots.ungated_agents(ledger, now, now + 60, 16)
    next_slots.due(ledger, now, ACTIONS, [], 16, remote=True)

    indexes = [step[3].split()[4] for step in plans if step[3].startswith("SEARCH r ")]
    assert indexes == ["models_by_next_slot", "models_by_next_slot", "remote_by_next_slot"]
