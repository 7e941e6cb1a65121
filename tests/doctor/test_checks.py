import os
import shutil
import time
from functools import cache

import pytest
import time_machine

from apx.doctor import runtime
from apx.extensions.plugins.self_test import sandbox_problem
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from apx.reconcile.remote.poller import sync
from apx.system.liveness import register_process
from tests.support.agents import declare, plain, started, survivors
from tests.support.channels import WhatsAppServer, unused_port
from tests.support.models import call, error

sandbox_problem_with = cache(lambda node: sandbox_problem())


@pytest.fixture(autouse=True)
def _sandbox_is_proved_once(monkeypatch):
    monkeypatch.setattr(runtime, "sandbox_problem", lambda: sandbox_problem_with(shutil.which("node")))


def problems(apx, *subjects, flags=("--offline",)):
    findings = apx.json("doctor", *flags)
    return [f"{f['level']}: {f['message']}" for f in findings if f["subject"] in subjects and f["level"] != "ok"]


def assert_each(found, *expected):
    """One finding for each, in any order, with all of its words."""
    for words in expected:
        assert sum(all(word in finding for word in words) for finding in found) == 1, (words, found)
    assert len(found) == len(expected), found


def test_a_new_home_is_not_broken_and_is_told_what_to_do_next(apx):
    said = apx.ok("doctor")

    assert said.out.count("`apx setup`") == 2
    assert "`apx service install`" in said.out


def test_each_model_is_really_asked_and_its_error_is_shown_without_its_key(apx, workspace, model):
    workspace.secrets.set("stale", "sk-revoked-key")

    def answer(request):
        if "revoked" in request.key:
            return error(401, f"Bad key {request.key}")
        return request.results[0] if request.results else call("get_ticket")

    model.script(answer)
    with unused_port() as closed:
        apx.configure(
            models={
                "default": model.config(),
                "stale": model.config(api_key="secret://stale", fallback="default"),
                "unset": model.config(api_key="secret://unset"),
                "down": model.config(base_url=f"http://127.0.0.1:{closed.getsockname()[1]}/v1"),
            }
        )
        assert_each(problems(apx, "models"), ("broken", "apx secrets set unset"))
        assert model.requests == []
        assert_each(
            problems(apx, "models", flags=()),
            ("broken", "`stale` answered 401: Bad key [secret]", "api_key"),
            ("broken", "apx secrets set unset"),
            ("broken", "`down` could not be reached", "Check its server"),
        )
    assert len(model.requests) == 3


def test_channels_and_secrets_are_checked_without_a_message_being_sent(apx, workspace, project, telegram):
    with WhatsAppServer() as whatsapp:
        workspace.secrets.set("wa", whatsapp.TOKEN)
        channels = {"phone": telegram.config(chat_id=5), "wa": whatsapp.config(token="secret://wa")}
        channels["mail"] = {"type": "apprise", "url": "secret://mail"}
        apx.configure(channels=channels, notify="phone", heartbeat="secret://beat")
        project.routine("hi", action="message", text="Hi")
        apx.ok("apply")
        apx("routines", "run", "hi")
        workspace.home.state.chmod(0o755)
        found = problems(apx, "channels", "secrets")

    assert_each(
        found,
        ("warning", "`wa`", "No `template`"),
        ("broken", "apx secrets set mail"),
        ("broken", "chat not found", "apx channels test phone"),
        ("warning", "1 notice may not have arrived"),
        ("warning", "`token` of `phone` is written out"),
        ("broken", "heartbeat", "apx secrets set beat"),
        ("broken", "chmod 700"),
    )
    assert (telegram.messages, whatsapp.messages) == ([], [])
    assert telegram.TOKEN not in str(found)


def test_a_revoked_token_and_a_mistyped_url_show_before_any_send(apx, telegram):
    with WhatsAppServer() as whatsapp:
        channels = {"phone": telegram.config(token="1:revoked"), "wa": whatsapp.config(token="EAAG-revoked")}
        apx.configure(channels=channels | {"mail": {"type": "apprise", "url": "mialto://ana"}}, notify="phone")
        apx("doctor", "--offline")
        assert telegram.requests == whatsapp.requests == []
        found = problems(apx, "channels", flags=())

    assert_each(
        found,
        ("broken", "`phone`", "check the token"),
        ("broken", "`wa`", "error 190"),
        ("broken", "`mail`", "does not understand"),
    )
    assert "revoked" not in str(found)


def test_what_routines_and_servers_lack_is_told_once_for_all_that_lack_it(apx, project):
    for number in range(5):
        project.routine(f"prs-{number}", action="shell", command="date | no-such-tool --list")
    project.routine("gone", action="shell", command="./gone.sh")
    project.routine("plain", action="shell", command="./plain.sh", env={"KEY": "secret://shop"})
    project.file("plain.sh", "true")
    project.routine("think", prompt="Think.")
    project.routine("off", action="shell", command="absent", enabled=False)
    project.routine("elsewhere", action="shell", command="absent", runs_on="another-machine")
    project.routine("own-path", action="shell", command="absent", env={"PATH": "/opt/bin"})
    project.routine("fails", action="shell", command="exit 3")
    project.file(".apc/mcps.json", '{"mcpServers": {"crm": {"command": "no-npx", "env": {"K": "secret://crm"}}}}')
    apx.ok("apply")
    apx("routines", "run", "fails")

    assert_each(
        problems(apx, "routines"),
        ("broken: acme/prs-0, acme/prs-1, acme/prs-2 and 2 more: `no-such-tool` is not on PATH",),
        ("broken: acme/gone", "no file"),
        ("broken: acme/plain", "chmod +x"),
        ("broken: acme/plain", "apx secrets set shop"),
        ("broken: acme/think", "apx setup"),
        ("broken: the server `crm`", "`no-npx` is not on PATH"),
        ("broken: the server `crm`", "apx secrets set crm"),
        ("warning", "apx routines log acme/fails"),
    )


def test_a_service_that_is_down_or_has_an_old_path_is_broken(apx, project, system, tmp_path, monkeypatch):
    system.crashes_the_service()
    apx("service", "install")
    tool = project.script(tmp_path / "later" / "new-tool", "true")
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tool.parent}")
    project.routine("new", action="shell", command="new-tool")
    apx.ok("apply")

    found = [finding for finding in problems(apx, "routines", "serve") if finding.startswith("broken")]
    assert_each(found, ("not the service's", "apx service install"), ("is failing", "See why with"))


def test_no_serve_is_broken_only_once_slots_are_being_left_to_wait(apx, workspace, project):
    project.routine("tick", schedule="every 5m", action="shell", command="true")
    apx.ok("apply")
    assert apx("doctor").exit_code == 0
    with time_machine.travel(time.time() + 7200):
        said = apx("doctor")
        with register_process(workspace.home, serving=True):
            assert_each(problems(apx, "serve"), ("warning", "will not come back"))

    assert (said.exit_code, "A slot has been due since" in said.out) == (1, True)


def test_invalid_files_held_changes_and_changes_to_apply_each_come_with_their_way_out(apx, workspace, project):
    project.routine("a", action="shell", command="true")
    project.commit()
    apx.ok("apply")
    project.git("switch", "-c", "trial")
    project.write("a.yaml", "prompt: Hi\nshedule: manual")
    (workspace.home.project / ".apc/routines/b.yaml").write_text("action: shell\ncommand: date")

    assert_each(
        problems(apx, "projects"),
        ("broken: acme/.apc/routines/a.yaml:2", "`schedule`"),
        ("warning", "held", "on trial", "--branch"),
        ("warning: home has 1 change", "apx apply home"),
    )
    assert [routine["id"] for routine in apx.json("routines")] == ["a"]


def test_a_server_that_does_not_start_is_broken_before_any_run_has_met_it(apx, project):
    declare(project, good=plain(project), bad=plain(project, "crash"), off=plain(project, "crash", enabled=False))
    apx.ok("apply")
    assert (problems(apx, "servers"), started(project)) == ([], [])

    assert_each(problems(apx, "servers", flags=()), ("broken", "did not start", "apx mcps test bad --project acme"))
    assert (len(started(project)), survivors(project)) == (2, [])


def test_what_a_run_met_is_told_offline_for_as_long_as_that_server_is_there(apx, workspace, project):
    declare(project, crm=plain(project))
    apx.ok("apply")
    conditions.record(
        workspace.ledger,
        ConditionKind.SERVER,
        workspace.project("acme").key,
        "crm",
        text="It did not start.",
        alert_at=0,
    )
    assert_each(problems(apx, "servers"), ("warning: It did not start.", "apx mcps test crm"))

    apx.ok("mcps", "rm", "crm")
    assert problems(apx, "servers", "routines") == []


def test_a_followed_remote_is_fetched_and_nothing_of_it_is_applied(apx, workspace, project, tmp_path):
    project.routine("a", action="shell", command="true")
    project.commit()
    apx.ok("apply", project.folder.as_uri())
    project.routine("b", action="shell", command="true")
    project.commit()
    assert_each(problems(apx, "projects", flags=()), ("warning: acme has 1 change",))
    assert [routine["id"] for routine in apx.json("routines")] == ["a"]

    (project.folder / ".git").rename(tmp_path / "gone")
    assert problems(apx, "projects") == []
    assert_each(problems(apx, "projects", flags=()), ("warning", "cannot be fetched", "asking for a password"))
    sync(workspace, workspace.project("acme").key)
    assert_each(problems(apx, "projects"), ("warning", "cannot be fetched", "asking for a password"))


@pytest.mark.parametrize(("free", "finding"), [(50 * 2**20, "warning: Only 50 MiB"), (4096, "broken: The disk")])
def test_a_disk_that_is_low_is_a_warning_and_one_that_is_full_is_broken(apx, monkeypatch, free, finding):
    monkeypatch.setattr("apx.system.home.Home.free_bytes", lambda _: free)
    assert_each(problems(apx, "ledger"), (finding, "Make some room"))


def test_a_missing_sandbox_is_broken_only_when_a_plugin_needs_it(apx, project, system, monkeypatch):
    if not (shutil.which("node") and (shutil.which("bwrap") or shutil.which("sandbox-exec"))):
        pytest.skip("There is no sandbox for plugins here.")
    project.file(
        "echo/apx-extension.json",
        '{"id": "echo", "name": "E", "version": "1", "plugin": {"entry": "p.mjs", "context": true}}',
    )
    project.file("echo/p.mjs", "export default () => {};")
    apx.ok("extensions", "install", "echo")
    apx.ok("extensions", "on", "echo")
    monkeypatch.setenv("PATH", str(system.programs))

    assert_each(problems(apx, "extensions"), ("broken: echo cannot run", "not on PATH"))
    apx.ok("extensions", "off", "echo")
    assert problems(apx, "extensions") == []


def test_a_broken_config_is_reported_and_the_rest_is_still_checked(apx, workspace):
    workspace.home.config_file.write_text("modls: {}\n")
    findings = apx.json("doctor")

    assert {finding["subject"]: finding["level"] for finding in findings} == {
        **dict.fromkeys(("secrets", "models", "channels", "routines", "servers"), "skipped"),
        **dict.fromkeys(("ledger", "projects", "extensions"), "ok"),
        "config": "broken",
        "serve": "warning",
    }
    assert "Did you mean `models`?" in findings[0]["message"]


def test_a_damaged_ledger_is_reported_and_left_alone_and_the_rest_is_still_checked(apx, workspace, telegram):
    apx.configure(channels={"phone": telegram.config()})
    workspace.ledger.execute("PRAGMA wal_checkpoint(TRUNCATE)")
    sound = workspace.home.ledger_file.read_bytes()
    workspace.close()
    for damaged in (b"not a database" * 500, sound[:-4096] + b"\xff" * 4096):
        workspace.home.ledger_file.write_bytes(damaged)
        findings = apx.json("doctor")
        levels = {finding["subject"]: finding["level"] for finding in findings}

        assert (levels["ledger"], levels["channels"], levels["projects"]) == ("broken", "ok", "skipped")
        assert "backup" in findings[1]["message"]
        assert workspace.home.ledger_file.read_bytes() == damaged
