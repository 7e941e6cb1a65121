import signal

import pytest

from tests.support.apx import is_running, wait_for
from tests.support.channels import TelegramServer

BLOCKS = "echo $$ > pid.tmp; mv pid.tmp pid; until [ -e go ]; do sleep 0.05; done; echo Done."
both_ways = pytest.mark.parametrize("flags", [("--port", 0), ("--once",)], ids=["serve", "once"])


@pytest.fixture
def stopping(apx, project, clock):
    """Starts apx with a slow run, and asks it to stop."""

    def stopping(flags, **keys):
        clock.set("2020-01-01")
        project.routine("backup", schedule="once at 2020-01-02", **keys)
        apx.ok("apply")
        process = apx.spawn("serve", *flags)
        wait_for((project.folder / "pid").exists)
        process.send_signal(signal.SIGTERM)
        wait_for(lambda: "Waiting for acme/backup (run 1)" in process.log.read_text())
        return process

    return stopping


@both_ways
def test_a_stop_waits_for_a_run_and_delivers_its_notice(apx, project, stopping, flags):
    with TelegramServer() as telegram:
        apx.configure(channels={"phone": telegram.config()}, budget="off")
        process = stopping(flags, action="message", pre=BLOCKS, text="{{pre_output}}")
        project.file("go", "")

        assert process.wait() == 0
        assert (apx.outcomes("backup"), telegram.texts) == (["notified"], ["Done."])


@both_ways
def test_a_second_signal_ends_the_runs(apx, project, stopping, flags):
    process = stopping(flags, action="shell", command=BLOCKS)
    process.send_signal(signal.SIGINT)

    assert process.wait() == 0
    assert apx.log("backup")[0]["error"] == "interrupted"
    assert not is_running(int((project.folder / "pid").read_text()))


def test_a_run_that_never_ends_holds_up_a_stop_only_until_its_timeout(apx, stopping):
    process = stopping(("--port", 0), action="shell", command=BLOCKS, timeout="3s")

    assert process.wait() == 0
    assert "ran out of time" in apx.log("backup")[0]["error"]
