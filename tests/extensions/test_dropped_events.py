def test_dropped_events_alert_once_and_are_listed_until_the_plugin_catches_up(plugin, start_plugins, apx, workspace):
    plugin("", observe=["task.updated"])
    plugin("", name="other", observe=["run.updated"])
    apx.ok("tasks", "add", "Order flour")

    def change_task(times):
        with workspace.ledger.transaction():
            for _ in range(times):
                workspace.ledger.execute("UPDATE tasks SET touched = touched + 1")
        apx.ok("serve", "--once")

    change_task(9_999)
    assert apx.notices() == []
    change_task(1)
    change_task(1)

    [alert] = apx.notices()
    assert alert.startswith("The plugin of demo is not keeping up, and its oldest events were dropped")
    assert alert in [need["text"] for need in apx.json("status")["needs_you"]]
    workspace.ledger.execute("DELETE FROM events WHERE id < 10000")
    start_plugins().until(lambda: not apx.json("status")["needs_you"])
