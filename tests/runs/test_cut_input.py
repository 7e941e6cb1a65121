"""An input past 64 KiB loses its middle. Nothing acts on the rest without the owner knowing."""

import pytest

LONG = "seq 30000"


def alerts(apx):
    return [notice["text"] for notice in apx.json("inbox") if notice["kind"] == "alert"]


@pytest.mark.parametrize("command", ['echo "$APX_PRE_OUTPUT" > saved', "./save.sh"])
def test_a_command_that_reads_a_cut_output_does_not_start(apx, project, command):
    project.script("save.sh", "printenv APX_PRE_OUTPUT > saved")
    project.routine("job", pre=LONG, action="shell", command=command)
    apx.ok("apply")

    assert "would fail" in apx.json("routines", "run", "job", "--dry-run")["gate"]
    assert "past 64 KiB" in apx.json("routines", "run", "job")["error"]
    assert not (project.folder / "saved").exists()
    assert len(alerts(apx)) == 1


@pytest.mark.parametrize(
    "keys",
    [
        {"prompt": "Anything odd?"},
        {"action": "message", "text": "{{pre_output}}"},
        {"action": "shell", "command": "env > seen"},
        {"action": "message", "text": "Unused", "call": "never", "post": "env > seen"},
    ],
)
def test_acting_on_a_cut_output_alerts_once_until_one_fits(apx, project, model, keys):
    apx.configure(models={"default": model.config()})
    model.script(*["SKIP"] * 4)
    project.routine("job", pre="seq $(cat lines)", **keys)
    apx.ok("apply")

    for lines, expected in ((30_000, 1), (30_000, 1), (3, 1), (30_000, 2)):
        project.file("lines", str(lines))
        apx.ok("routines", "run", "job")
        assert len(alerts(apx)) == expected

    assert "past 64 KiB" in alerts(apx)[0]


@pytest.mark.parametrize(
    "keys",
    [
        {"action": "message", "text": "It changed", "call": "changed"},
        {"action": "message", "text": "{{changes}}", "call": "changed"},
        {"action": "message", "text": "{{pre_output}}", "call": "new"},
        {"action": "shell", "command": "true", "call": "fails"},
        {"action": "shell", "command": "touch done", "post": "date >> log"},
        {"prompt": "What changed?", "call": "changed"},
    ],
)
def test_a_long_output_of_which_nothing_is_lost_does_not_alert(apx, project, model, keys):
    apx.configure(models={"default": model.config()})
    model.script("SKIP")
    project.routine("job", pre=LONG, **keys)
    apx.ok("apply")
    apx.ok("routines", "run", "job")

    assert alerts(apx) == []


def test_a_followers_pre_that_searches_a_cut_output_is_no_quiet_day(apx, project):
    project.routine("backup", action="shell", command=f"{LONG}; echo ERROR; {LONG}")
    project.routine("job", after="backup", pre="grep ERROR", call="output", action="message", text="Look")
    apx.ok("apply")
    apx.ok("routines", "run", "backup")
    apx.ok("serve", "--once")

    [alert] = alerts(apx)
    assert "have `backup` print less" in alert


@pytest.mark.parametrize(("post", "expected"), [("printenv APX_LLM_OUTPUT > saved", 1), ("true", 0)])
def test_a_post_that_reads_a_cut_result_alerts_once(apx, project, post, expected):
    project.routine("job", action="shell", command=LONG, post=post)
    apx.ok("apply")
    apx.ok("routines", "run", "job")
    apx.ok("routines", "run", "job")

    assert ["`APX_LLM_OUTPUT`" in alert for alert in alerts(apx)] == [True] * expected
