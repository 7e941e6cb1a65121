"""A start with a broken config goes on with the last good one, and tells the owner."""

from tests.support.apx import wait_for


def test_a_pass_runs_what_is_due_and_alerts_once(apx, project, telegram, clock):
    apx.configure(channels={"phone": telegram.config()})
    project.routine("job", schedule="daily at 09:00", action="shell", command="true")
    apx.ok("apply")
    apx.ok("serve", "--once")
    (apx.home / "config.yaml").write_text("chanels: {}")

    for _ in range(3):
        clock.advance(hours=1)
        assert apx("serve", "--once").exit_code == 1

    (alert,) = telegram.texts
    assert "config.yaml:1: `chanels` is not a key" in alert
    assert "goes on with the last good config" in alert
    apx.configure(channels={"phone": telegram.config()})
    apx.ok("serve", "--once")
    assert apx.outcomes("job") == ["ran"]


def test_a_restart_keeps_serving(apx):
    apx.configure(timezone="Asia/Tokyo")
    apx.ok("serve", "--once")
    (apx.home / "config.yaml").write_text("timezone: [")

    apx.serve()

    wait_for(lambda: "last good config" in apx("status").text)
    assert (apx.home / "state/last-good-config.yaml").stat().st_mode & 0o077 == 0


def test_with_no_good_config_to_go_back_to_nothing_starts(apx):
    apx.configure(colour="blue")

    for words in (["--once"], ["--port", 0]):
        said = apx("serve", *words)
        assert (said.exit_code, "`colour`" in said.err, "goes on" in said.err) == (1, True, False)
