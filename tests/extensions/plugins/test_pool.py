import json
import re
import time

import psutil
import pytest

from apx.extensions import logs
from apx.ledger import conditions
from apx.tasks import store

ALL_EVENTS = ["task.updated", "run.updated", "notification.updated", "thread.updated", "message.created"]
LOG_EVENTS = f"for (const type of {ALL_EVENTS}) api.on(type, (event) => api.log(JSON.stringify(event)));"
LOOP = "for (;;);"
FLOOD = 'for (;;) try { fs.writeSync(%d, "x".repeat(%d) + "%s"); } catch {}'


def heard(log):
    return [json.loads(event) for event in re.findall(r"\{.*\}", log)]


def add_task(workspace, title, project="home"):
    return store.add(workspace, workspace.project(project), title, now=time.time())


def queued(workspace):
    return workspace.ledger.value("SELECT count(*) FROM events")


def hosts():
    return [child for child in psutil.Process().children(recursive=True) if child.name() == "bwrap"]


def test_a_plugin_hears_what_it_observes_from_any_process(plugin, start_plugins, log, apx, project, workspace):
    plugin(LOG_EVENTS, observe=ALL_EVENTS)
    plugin(LOG_EVENTS, name="tasks-only", observe=["task.updated"])
    workspace.secrets.set("bank", "hunter2")
    project.routine("hello", action="message", pre="echo hunter2", text="Got {{pre_output}}")
    apx.ok("apply")
    apx.ok("routines", "run", "hello")
    apx.ok("tasks", "add", "Order flour", "--due", "2030-03-01 09:00")
    apx.ok("tasks", "done", 1)

    start_plugins().until(lambda: '"done"' in log() and '"done"' in log("tasks-only"))

    events = heard(log())
    of = {kind: [event[kind] for event in events if kind in event] for kind in (t.split(".")[0] for t in ALL_EVENTS)}
    assert [(run["routine"], run["outcome"]) for run in of["run"]] == [("hello", "running"), ("hello", "notified")]
    assert of["notification"][0]["text"] == "Got [secret]"
    assert (of["message"][0]["kind"], of["message"][0]["thread"]) == ("pre", of["run"][0]["id"])
    assert of["thread"][-1]["finished"] == of["run"][-1]["finished"]
    assert [(task["project"], task["state"], task["due"]) for task in of["task"]] == [
        ("acme", state, "2030-03-01T09:00:00+00:00") for state in ("open", "done")
    ]
    assert heard(log("tasks-only")) == [event for event in events if event["type"] == "task.updated"]


def test_a_project_s_plugin_hears_and_serves_only_that_project(
    sandboxed, source, start_plugins, apx, project, workspace
):
    code = f'export function activate(api) {{ {LOG_EVENTS} api.context(() => "From acme"); }}'
    rights = {"entry": "plugin.mjs", "observe": ["task.updated"], "context": True}
    source(files={"plugin.mjs": code}, within=project.folder / ".apc/extensions", plugin=rights)
    apx.ok("apply")
    apx.ok("extensions", "on", "demo")
    add_task(workspace, "At home")
    add_task(workspace, "At work", "acme")
    serve = start_plugins()

    events = serve.until(lambda: heard(apx.json("extensions", "logs", "demo").get("plugin", "")))

    assert [event["task"]["title"] for event in events] == ["At work"]
    assert (serve.context(project="acme"), serve.context(project="home")) == ({"demo": "From acme"}, {})


def test_events_are_kept_only_while_observed_and_only_the_newest(plugin, apx, workspace):
    add_task(workspace, "Before")
    plugin("", observe=["task.updated"])
    assert queued(workspace) == 0

    with workspace.ledger.transaction():
        for _ in range(10_050):
            workspace.ledger.execute("UPDATE tasks SET touched = touched + 1")
    assert queued(workspace) == 10_000

    apx.ok("extensions", "off", "demo")
    add_task(workspace, "After")
    assert queued(workspace) == 0


def test_context_is_masked_both_ways_and_bounded(plugin, start_plugins, log, workspace):
    workspace.secrets.set("bank", "hunter2")
    body = """api.context(({ thread, agent, text }) => {
        console.log("Holding", api.secrets.token);
        if (text === "throw") throw new Error("Bad luck");
        return Number(text) ? "😀".repeat(text) : [thread, agent, text, text.length, api.secrets.token].join();
    });"""
    plugin(body, context=True, secrets={"token": "its-own"})
    run_now = start_plugins(resident=False)

    assert run_now.context("hunter2") == {"demo": "7,home,[secret],8,[secret]"}
    assert run_now.context("throw") == run_now.context("4001") == {}
    assert run_now.context("4000") == {"demo": "😀" * 4000}
    run_now.close()
    assert all(text in log() for text in ("Holding [secret]", "Bad luck", "longer than 4,000"))
    assert hosts() == []


def test_a_plugin_without_the_right_is_not_asked_for_context(plugin, start_plugins):
    plugin('api.context(() => "Unasked");')

    assert start_plugins(resident=False).context() == {}
    assert hosts() == []


def test_stuck_plugins_are_left_out_at_the_deadline_and_hold_up_no_other(plugin, start_plugins, log):
    plugin(f'api.context(() => {{ {LOOP} }}); api.log("Ready");', name="loops", context=True)
    plugin('api.log("Ready"); await new Promise(() => {});', name="never-starts", context=True)
    plugin('api.context(() => "Fine"); api.log("Ready");', name="good", context=True)
    serve = start_plugins(context=2, work=600, ping_interval=600)
    serve.until(lambda: all("Ready" in log(name) for name in ("loops", "never-starts", "good")))

    assert serve.context() == {"good": "Fine"}
    assert all("more than 2 seconds" in log(name) for name in ("loops", "never-starts"))
    serve.close()
    assert hosts() == []


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        pytest.param("process.exit(3);", "exited with code 3", id="exits"),
        pytest.param(FLOOD % (2, 9000, "\\n"), "flooded", id="floods its log"),
        pytest.param(FLOOD % (1, 9000, ""), "flooded", id="sends one endless message"),
        pytest.param(FLOOD % (1, 1, "\\n"), "flooded", id="sends endless messages"),
        pytest.param("const all = []; for (;;) all.push(Array(1e6).fill(1.5));", "exited", id="outgrows its heap"),
    ],
)
def test_a_plugin_that_goes_wrong_is_ended_and_the_run_goes_on(plugin, start_plugins, log, body, reason):
    plugin(f"api.context(() => {{ {body} }});", context=True)
    run_now = start_plugins(resident=False)

    assert run_now.context() == {}
    run_now.until(lambda: re.search(f"The plugin ended: it {reason}", log()))
    assert len(log()) <= 2 * logs.MAX_LOG_BYTES


def test_a_plugin_that_hangs_by_itself_is_restarted(plugin, start_plugins, log):
    plugin(f'api.log("Started"); setTimeout(() => {{ {LOOP} }});')

    start_plugins(ping_interval=0.2).until(lambda: log().count("Started") >= 2)

    assert "did not answer" in log()


def test_after_three_restarts_it_is_stopped_with_an_alert_until_turned_on_again(
    plugin, start_plugins, log, apx, workspace
):
    plugin('throw new Error("Bad start");')
    serve = start_plugins()

    (alert,) = serve.until(lambda: conditions.take_due(workspace.ledger, time.time())).values()

    assert "demo was stopped after 3 restarts" in alert
    assert log().count("Error: Bad start") == 4
    assert "Bad start" in apx.ok("extensions", "logs", "demo").out
    assert alert in apx.ok("extensions").out
    apx.ok("extensions", "on", "demo")
    assert apx.json("extensions")[0]["troubles"] == []
    serve.until(lambda: log().count("Error: Bad start") > 4)


def test_an_event_that_crashes_it_costs_no_other_event(plugin, start_plugins, log, workspace):
    body = 'api.on("task.updated", ({ task }) => (task.title === "Bad" ? process.exit(1) : api.log(task.title)));'
    plugin(body, observe=["task.updated"])
    for title in ("First", "Bad", "Last"):
        add_task(workspace, title)

    start_plugins().until(lambda: "Last" in log())

    assert (log().count("First"), log().count("The plugin ended")) == (1, 1)


def test_it_restarts_with_a_new_key_and_ends_when_turned_off(plugin, start_plugins, apx):
    plugin("api.context(() => `${api.secrets.token.length}`);", context=True, secrets={"token": "short"})
    serve = start_plugins()
    assert serve.context() == {"demo": "5"}

    apx.ok("extensions", "secret", "demo", "token", stdin="a longer one")
    assert serve.context() == {"demo": "12"}

    apx.ok("extensions", "off", "demo")
    serve.step()
    assert hosts() == []


def test_a_copy_edited_under_a_running_plugin_gets_no_more_events(plugin, start_plugins, log, workspace):
    copy = plugin(f'{LOG_EVENTS} api.log("Ready");', observe=["task.updated"])
    serve = start_plugins()
    serve.until(lambda: "Ready" in log())

    (copy / "plugin.mjs").write_text("")
    add_task(workspace, "Private")

    (alert,) = serve.until(lambda: conditions.take_due(workspace.ledger, time.time())).values()
    assert "(plugin.mjs)" in alert
    serve.until(lambda: not hosts())
    assert "Private" not in log()


def test_copies_are_checked_at_start(source, turn_on, start_plugins, workspace):
    (turn_on(source()) / "more").touch()

    start_plugins().step()

    assert "demo was turned off" in conditions.take_due(workspace.ledger, time.time()).popitem()[1]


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
