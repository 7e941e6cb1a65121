import os
import plistlib
import shutil
import socket
import sqlite3
import stat
import subprocess
import sys
from contextlib import closing

import pytest
import time_machine
from hypothesis import given
from hypothesis import strategies as st

from apx.service.definition import ServiceDefinition
from apx.service.install import find_supervisor
from apx.service.launchd import Launchd
from apx.service.systemd import Systemd
from apx.system.home import Home
from tests.support.apx import Apx, wait_for
from tests.support.released import unpack

AWKWARD = "a b&50%"
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="systemd is Linux's")
words = st.text(st.sampled_from([*"ab /\\\"'$%&<>;#{}=é\u00a0"]), max_size=12)


@pytest.mark.parametrize("manager", [pytest.param("systemctl", marks=on_linux), "launchctl"])
def test_the_service_finds_what_the_owners_shell_found_and_gets_none_of_its_credentials(
    manager, system, project, tmp_path, monkeypatch
):
    system.has(manager)
    apx = Apx(tmp_path / AWKWARD / "apx $HOME")
    tool = project.script(
        tmp_path / AWKWARD / "bin" / "stock", f"env > '{tmp_path}/env'; echo found > '{tmp_path}/ran'"
    )
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:{tool.parent}")
    monkeypatch.setenv("GITHUB_TOKEN", "ghp_hush")
    monkeypatch.setenv("XDG_SESSION_ID", "7")
    project.routine("stock", schedule="once at 2020-01-01 09:00", action="shell", command="stock")
    with time_machine.travel("2019-12-31"):
        apx.ok("apply")

    assert "is running" in apx.ok("service", "install", "--port", 0).out
    wait_for((tmp_path / "ran").exists)
    assert f"PATH={os.environ['PATH']}\n" in (tmp_path / "env").read_text()
    (file,) = system.files
    assert "hush" not in file.read_text()
    assert "XDG_SESSION_ID" not in file.read_text()
    assert stat.S_IMODE(file.stat().st_mode) & 0o022 == 0

    first = system.pids
    apx.ok("service", "install")
    status = apx.json("service", "status")
    assert (status["state"], status["serving"], status["port"], status["cautions"]) == ("running", True, 0, [])
    assert len(system.pids) == 1
    assert system.pids != first

    apx.ok("service", "uninstall")
    assert (system.files, system.pids) == ([], [])
    assert apx.json("service", "status")["state"] == "not installed"
    assert "No service" in apx.ok("service", "uninstall").out


def start_old_service(apx, model, telegram):
    """Unpack a released home, with a service that keeps its ledger open as the released `apx serve` does."""
    unpack(apx.home.parent, model.url, telegram.url)
    ledger, ready = apx.home / "state" / "ledger.db", apx.home.parent / "ready"
    code = (
        "import os, signal, sqlite3, sys; db = sqlite3.connect(sys.argv[1]); db.execute('PRAGMA journal_mode = WAL'); "
        "db.execute('SELECT 1 FROM runs').fetchall(); os.makedirs(sys.argv[2], exist_ok=True); signal.pause()"
    )
    supervisor = find_supervisor(Home.locate())
    supervisor.file.parent.mkdir(parents=True)
    command = (sys.executable, "-c", code, str(ledger), str(ready))
    supervisor.file.write_bytes(supervisor.render(ServiceDefinition(command, {})))
    supervisor.start()
    wait_for(ready.exists)
    return ledger


@pytest.mark.parametrize("manager", [pytest.param("systemctl", marks=on_linux), "launchctl"])
def test_install_stops_an_older_service_to_upgrade_its_ledger(manager, apx, system, model, telegram):
    system.has(manager)
    start_old_service(apx, model, telegram)
    (old,) = system.pids

    assert "is running" in apx.ok("service", "install", "--port", 0).out
    assert (apx.home / "state" / "ledger-format-1.db").exists()
    assert old not in system.pids


def test_the_service_is_started_again_when_another_program_blocks_the_upgrade(apx, system, model, telegram):
    ledger = start_old_service(apx, model, telegram)

    with closing(sqlite3.connect(ledger)) as other:
        other.execute("SELECT 1 FROM runs").fetchall()
        result = apx("service", "install", "--port", 0)

        assert (result.exit_code, "still has it open" in result.err) == (1, True)
        assert other.execute("PRAGMA user_version").fetchone() == (1,)
    assert len(system.pids) == 1


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="systemd is not installed")
@pytest.mark.parametrize("name", [AWKWARD, 'o\'brien "${HOME}" \\ é'])
def test_systemd_itself_reads_the_exact_paths_from_the_unit(name, apx, system, tmp_path, monkeypatch):
    (tmp_path / name).mkdir()
    (python := tmp_path / name / "python").symlink_to(sys.executable)
    monkeypatch.setattr(sys, "executable", str(python))
    system.crashes_the_service()
    Apx(tmp_path / name)("service", "install")

    def verify(**env):
        command = ["systemd-analyze", "--user", "--man=no", "--generators=no", "verify", *system.files]
        env = {"PATH": os.environ["PATH"], "HOME": os.environ["HOME"], "XDG_RUNTIME_DIR": str(tmp_path), **env}
        return subprocess.run(command, env=env, capture_output=True, text=True, check=True)

    assert system.files[0].name not in verify().stderr
    dump = verify(SYSTEMD_LOG_LEVEL="debug").stdout
    assert f"Environment: APX_HOME={tmp_path / name}\n" in dump
    # The dump quotes as a shell would, and shows `$$` still doubled: systemd undoes that when it starts the command.
    line = next(line.partition("Command Line: ")[2] for line in dump.splitlines() if "Command Line: " in line)
    command = subprocess.check_output(["sh", "-c", f"printf '%s\\n' {line}"], text=True).replace("$$", "$").splitlines()
    assert command[-7:] == [str(python), "-P", "-m", "apx", "serve", "--port", "7430"]


@given(st.lists(words.map("/{}".format), min_size=1, max_size=3), st.dictionaries(st.sampled_from("ABC"), words))
def test_any_definition_reads_back_as_it_was_written(command, env):
    definition = ServiceDefinition(tuple(command), env)
    for supervisor in (Systemd(Home.locate()), Launchd(Home.locate())):
        assert supervisor.parse(supervisor.render(definition)) == definition


def test_a_launch_agent_comes_back_after_a_failure_and_logs_where_only_its_owner_reads(apx, system):
    system.has("launchctl")
    system.crashes_the_service()
    said = apx("service", "install")

    agent = plistlib.loads(system.files[0].read_bytes())
    assert (agent["RunAtLoad"], agent["KeepAlive"]) == (True, {"SuccessfulExit": False})
    assert agent["StandardErrorPath"] == str(apx.home / "state" / "serve.log")
    assert (said.exit_code, "did not start" in said.err, "serve.log" in said.err) == (1, True, True)
    assert f"launchctl bootstrap gui/{os.getuid()} {system.files[0]}" in system.calls


def test_each_home_has_its_own_service_and_port(system, tmp_path):
    system.crashes_the_service()
    usual, other = Apx(system.user_home / ".apx"), Apx(tmp_path / "other")
    for apx in (usual, other, usual):
        apx("service", "install")
    first, second = usual.json("service", "status"), other.json("service", "status")

    assert first["name"].removesuffix(".service") == "apx"
    assert (first["port"], second["port"], first["state"]) == (7430, 7431, "failing")
    other.ok("service", "uninstall")
    assert list(map(str, system.files)) == [first["file"]]


@on_linux
def test_without_a_user_manager_nothing_is_left_behind_and_the_error_says_what_else_to_do(apx, system):
    system.refuses("systemctl", "Failed to connect to bus: No medium found")
    said = apx("service", "install")

    assert (said.exit_code, system.files) == (1, [])
    assert "No medium found" in said.err
    assert "serve --once" in said.err


def test_a_service_whose_port_is_taken_is_not_reported_as_running(apx, system):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        said = apx("service", "install", "--port", taken.getsockname()[1])

    assert (said.exit_code, "did not start" in said.err) == (1, True)
    assert "cannot listen" in (system.folder / "log").read_text()


def test_a_machine_with_neither_manager_is_told_so(apx, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "neither systemd nor launchd" in apx("service", "install").err


def test_what_the_service_could_not_start_with_is_refused_before_anything_is_installed(apx, system, monkeypatch):
    apx.configure(timezone="Mars/Olympus")
    assert "config.yaml:1" in apx("service", "install").err

    apx.configure()
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/x\nExecStart=/bin/false")
    assert "PATH holds a character" in apx("service", "install").err
    assert system.files == []


@on_linux
def test_it_says_what_will_differ_from_this_shell(apx, project, system, monkeypatch):
    for name in ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "ROUTER_KEY", "CRM_TOKEN", "OFF_TOKEN"):
        monkeypatch.setenv(name, "hush-hush-hush")
    monkeypatch.setenv("HTTPS_PROXY", "http://me:hush@127.0.0.1:1")
    local = {"name": "m", "base_url": "http://127.0.0.1:1/v1"}
    models = {"deep": {"provider": "anthropic", "name": "m"}, "local": local}
    apx.configure(models=models | {"router": local | {"api_key": "${env:ROUTER_KEY}"}})
    project.file(
        ".apc/mcps.json",
        """{"mcpServers": {"crm": {"command": "true", "env": {"A": "${CRM_TOKEN}", "B": "${env:HOME}"}},
            "off": {"command": "true", "env": {"A": "${env:OFF_TOKEN}"}, "disabled": true}}}""",
    )
    apx.ok("apply")
    system.refuses("loginctl", "Access denied")
    apx.serve()
    said = apx.ok("service", "install", "--port", 0)

    expected = ("ANTHROPIC_API_KEY", "ROUTER_KEY", "CRM_TOKEN", "HTTPS_PROXY", "Another `apx serve`", "enable-linger")
    for words, caution in zip(expected, said.err.splitlines(), strict=True):
        assert words in caution
    assert "hush" not in said.text + system.files[0].read_text()


def test_status_says_when_the_program_is_gone_or_the_file_is_not_ours(apx, system, monkeypatch):
    system.crashes_the_service()
    monkeypatch.setattr(sys, "executable", "/gone/python")
    apx("service", "install")
    assert "/gone/python, which is gone" in apx.ok("service").err

    system.files[0].write_text("mangled")
    assert "Run `apx service install` again" in apx("service", "status").err
    apx("service", "install")
    assert apx.json("service")["installed"]


def test_the_service_listens_on_its_host_and_a_reinstall_keeps_it(apx, system):
    system.has("launchctl")
    apx.ok("service", "install", "--host", "127.0.0.2", "--port", 0)
    apx.ok("service", "install")

    assert apx.json("service", "status")["host"] == "127.0.0.2"
    assert wait_for(lambda: apx("open", "--print").out).startswith("http://127.0.0.2:")
