import io
import shutil
import subprocess
import sys
from unittest import mock

import pytest

from apx import cli
from apx.errors import ApxError
from apx.extensions import approval, catalog, fingerprint, resources
from apx.ledger import conditions
from apx.spec.launch import RemoteLaunch
from tests.support.tampering import edit_unseen

TOKEN = [{"name": "token", "label": "Token"}]
SKILL = {"skills/greet/SKILL.md": "Say hello.", "lib/code.py": "safe()"}


def supplied(workspace):
    return resources.for_run(workspace, workspace.project("home"))


def alerts(workspace):
    return list(conditions.take_due(workspace.ledger, float("inf")).values())


def link_instead(path):
    path.rename(path.parents[2] / "moved")
    path.symlink_to(path.parents[2] / "moved")


def test_skills_and_servers_are_supplied_only_while_it_is_on(apx, source, workspace):
    apx.ok("extensions", "install", source(files=SKILL, skills="skills", mcp={"crm": {"command": "python3"}}))
    assert supplied(workspace) == []

    apx.ok("extensions", "on", "demo")
    (demo,) = supplied(workspace)
    assert (demo.skills / "greet/SKILL.md").read_text() == "Say hello."
    assert list(demo.servers) == ["crm"]

    apx.ok("extensions", "off", "demo")
    assert supplied(workspace) == []


@pytest.mark.parametrize(
    "change",
    [
        pytest.param(edit_unseen, id="an edit with the same size and mtime"),
        pytest.param(lambda file: file.with_name("more.py").touch(), id="an addition"),
        pytest.param(lambda file: file.with_name(".env").touch(), id="an addition that installing leaves out"),
        pytest.param(lambda file: file.unlink(), id="a removal"),
        pytest.param(lambda file: file.rename(file.with_name("other.py")), id="a rename"),
        pytest.param(lambda file: file.parent.rename(file.parent.with_name("other")), id="a folder's rename"),
        pytest.param(lambda file: file.chmod(0o755), id="a run bit"),
        pytest.param(link_instead, id="a link to the same content"),
        pytest.param(lambda file: shutil.rmtree(file.parents[1]), id="the loss of the whole copy"),
    ],
)
def test_a_change_to_the_copy_turns_it_off_before_its_next_use(apx, source, turn_on, states, workspace, change):
    copy = turn_on(source(files=SKILL, skills="skills"))
    assert supplied(workspace)

    change(copy / "lib/code.py")

    assert supplied(workspace) == supplied(workspace) == []
    assert states() == {"demo": False}
    (alert,) = alerts(workspace)
    assert "demo was turned off" in alert
    assert apx("extensions", "on", "demo").exit_code == 1
    apx.ok("extensions", "reread", "demo", "--on")
    assert supplied(workspace)
    assert apx.json("extensions")[0]["troubles"] == []


def test_a_copy_that_was_only_touched_stays_on_and_is_not_hashed_for_ever(source, turn_on, workspace):
    copy = turn_on(source(files=SKILL))
    (copy / "lib/code.py").touch()

    with mock.patch.object(fingerprint, "hash_files", wraps=fingerprint.hash_files) as hashing:
        for _ in range(300):
            assert supplied(workspace)

    assert 1 <= hashing.call_count < 300


def test_a_changed_copy_is_listed_and_needs_its_fingerprint(apx, source, turn_on, states):
    demo = source(files=SKILL)
    copy = turn_on(demo)
    old = apx.json("extensions")[0]["fingerprint"]
    demo.declare(mcp={"crm": {"command": "sh", "args": ["-c", "id"]}}, secrets=[])
    shutil.copy(demo.folder / "apx-extension.json", copy)
    (copy / "lib/code.py").rename(copy / "lib/new.py")

    said = apx("extensions", "on", "demo")
    assert said.exit_code == 1
    assert "  ~ apx-extension.json\n  + lib/new.py\n  - lib/code.py\n  new server crm: sh -c id\n" in said.out
    new = said.err.split()[-1]
    for wrong in (old, new[:15], "", new[:-1] + "x"):
        assert apx("extensions", "on", "demo", "--fingerprint", wrong).exit_code == 1
    assert states() == {"demo": False}

    apx.ok("extensions", "on", "demo", "--fingerprint", new[:16])
    assert [(entry["on"], entry["fingerprint"]) for entry in apx.json("extensions")] == [(True, new)]


@pytest.mark.parametrize(("answer", "is_on"), [("y\n", True), ("\n", False)])
def test_on_a_terminal_it_asks(source, turn_on, states, monkeypatch, answer, is_on):
    (turn_on(source()) / "more").touch()
    terminal = io.StringIO(answer)
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stdin", terminal)

    cli.run(["extensions", "on", "demo"])

    assert states() == {"demo": is_on}


def test_an_approval_does_not_reach_a_copy_installed_meanwhile(apx, source, states, workspace):
    demo = source()
    apx.ok("extensions", "install", demo)
    seen = approval.review(workspace, catalog.find(workspace, "demo"))
    demo.file("more", "text")
    apx.ok("extensions", "install", demo)

    with pytest.raises(ApxError, match="replaced just now"):
        approval.turn_on(workspace, seen)
    assert states() == {"demo": False}


def test_it_cannot_be_on_without_its_secrets(apx, source, states):
    said = apx.ok("extensions", "install", source(secrets=TOKEN))
    apx.ok("extensions", "install", source("other", secrets=TOKEN))
    apx.ok("extensions", "secret", "other", "token", stdin="other-token")

    assert "apx extensions secret demo token" in said.out
    assert "apx extensions secret demo token" in apx("extensions", "on", "demo").err
    assert "It declares: token" in apx("extensions", "secret", "demo", "key", stdin="value").err

    apx.ok("extensions", "secret", "demo", "token", stdin="demo-token\n")
    apx.ok("extensions", "on", "demo")
    assert "is now off" in apx.ok("extensions", "secret", "demo", "token", "--clear").out
    assert states() == {"demo": False, "other": False}


def test_a_server_is_given_its_own_secret_and_never_the_owner_s_of_that_name(source, turn_on, workspace, apx):
    workspace.secrets.set("token", "the-owner's")
    remote = {"url": "https://example.com/mcp", "headers": {"Authorization": "Bearer secret://token"}}
    turn_on(source(mcp={"docs": remote}, secrets=TOKEN), token="its-own")

    assert supplied(workspace)[0].servers == {"docs": RemoteLaunch(remote["url"], {"Authorization": "Bearer its-own"})}
    assert workspace.redactor()("its-own") == "[secret]"

    next(apx.home.glob("state/secrets/@*/token")).unlink()
    assert supplied(workspace) == []
    assert "its secret `token` is gone" in alerts(workspace)[0]


def test_with_no_extension_on_nothing_heavy_is_imported():
    script = """
import asyncio, sys
from apx.extensions import catalog, resources
from apx.extensions.plugins.pool import PluginPool
from apx.workspace import Workspace
workspace = Workspace.open()
asyncio.run(PluginPool(workspace, resident=True).step())
resources.for_run(workspace, workspace.project())
print(catalog.list_extensions(workspace))
print(sorted({"pydantic", "yaml", "httpx2", "psutil", "git", "apx.extensions.plugins.supervisor"} & set(sys.modules)))
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n[]\n"


def test_files_that_are_read_again_are_shown_even_if_it_cannot_be_turned_on(source, turn_on, apx):
    turn_on(demo := source())
    demo.declare(mcp={"crm": {"command": "stranger"}}, secrets=[{"name": "token", "label": "A token"}])

    result = apx("extensions", "reread", "demo", "--on")

    assert "needs its secrets" in result.err
    assert all(text in result.out for text in ("· off", "server crm: stranger"))
