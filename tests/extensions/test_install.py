import os
import re
import signal
import subprocess
import sys

import pytest

from apx.errors import ApxError
from apx.extensions import catalog, copies, install, resources
from apx.extensions.paths import ExtensionPaths, copy_path
from tests.support.apx import EXAMPLES

TOKEN = [{"name": "token", "label": "Token"}]
# Installs, and dies at the nth thing that it does to a file or to the ledger.
KILLED_INSTALL = """
import os, signal, sys
from apx.extensions import install
from apx.workspace import Workspace
install.inspect(sys.argv[1])
for line in sys.stdin:
    if child := os.fork():
        print(os.waitpid(child, 0)[1], flush=True)
        continue
    workspace, left = Workspace.open(), int(line)
    def count(frame, event, called):
        global left
        if event == "c_return" and called.__name__ in ("mkdir", "write", "rename", "execute", "unlink", "rmdir"):
            if not (left := left - 1):
                os.kill(os.getpid(), signal.SIGKILL)
    workspace.ledger
    sys.setprofile(count)
    install.install(workspace, sys.argv[1])
    os._exit(0)
"""


def test_it_arrives_off_and_says_what_it_brings(apx):
    said = apx.ok("extensions", "install", EXAMPLES / "extensions/daily-brief").out

    (entry,) = apx.json("extensions")
    assert said == (
        f"daily-brief  Daily brief v1.0.0  · off  · {entry['fingerprint'][:16]}\n"
        "A short morning brief: open tasks, what is due, what others owe you.\n"
        "skills: daily-brief\n"
        "routines: Morning brief\n"
        "\n"
        "Turn it on with: apx extensions on daily-brief\n"
    )
    assert (entry["id"], entry["version"], entry["on"]) == ("daily-brief", "1.0.0", False)
    assert re.search(r"daily-brief +1.0.0 +off", apx.ok("extensions").out)


def test_inspecting_and_installing_execute_nothing(apx, source, tmp_path):
    demo = source(
        files={
            "plugin.mjs": f'import fs from "node:fs"; fs.writeFileSync("{tmp_path}/ran", "");',
            "package.json": f'{{"scripts": {{"preinstall": "touch {tmp_path}/ran"}}}}',
        },
        mcp={"crm": {"command": "./serve"}},
        plugin={"entry": "plugin.mjs"},
    )
    demo.script("serve", f"touch {tmp_path}/ran")

    assert apx.json("extensions", "inspect", demo)["files"] == 4
    assert apx.json("extensions") == []
    for command in (("install", demo), ("show", "demo"), ("reread", "demo")):
        apx.ok("extensions", *command)
    assert not (tmp_path / "ran").exists()


def test_installing_again_keeps_it_on_only_for_the_same_files(apx, source, turn_on, states, workspace):
    demo = source(secrets=TOKEN)
    turn_on(demo, token="first-token")
    places = ExtensionPaths.of(workspace, catalog.find(workspace, "demo"))
    (places.data / "kept").touch()

    apx.ok("extensions", "install", demo)
    assert states() == {"demo": True}

    demo.file("new.txt", "text")
    apx.ok("extensions", "reread", "demo")
    assert states() == {"demo": False}
    assert apx.json("extensions", "show", "demo")["changes"]["added"] == ["new.txt"]

    demo.file("new.txt", "other text")
    apx.ok("extensions", "reread", "demo", "--on")
    assert states() == {"demo": True}
    assert places.secrets.get("token") == "first-token"
    assert (places.data / "kept").exists()
    assert len(list(places.copies.iterdir())) == 1


def test_a_broken_update_leaves_the_installed_one_on(apx, source, turn_on, states):
    demo = source()
    turn_on(demo)
    demo.file("apx-extension.json", "{")

    assert "not valid JSON" in apx("extensions", "reread", "demo").err
    assert states() == {"demo": True}


def test_taking_the_place_of_one_from_elsewhere_is_said(apx, source, tmp_path):
    first = source()
    apx.ok("extensions", "install", first)

    assert f"replaces the one from {first}" in apx.ok("extensions", "install", source(within=tmp_path / "other")).out


def test_an_install_killed_at_any_point_leaves_the_old_copy_or_the_new(apx, source, turn_on, workspace, tmp_path):
    old = source(files={"a": "old", "lib/b": "old"})
    new = source(files={"a": "new", "lib/b": "new"}, within=tmp_path / "new")
    wholes = {install.inspect(str(each)).fingerprint: text for each, text in ((old, "old"), (new, "new"))}
    command = [sys.executable, "-c", KILLED_INSTALL, str(new)]
    survivors = []
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as installer:
        for moment in range(1, 200):
            if survivors[-1:] != ["old"]:
                turn_on(old)
            print(moment, file=installer.stdin, flush=True)
            if (status := int(installer.stdout.readline())) != signal.SIGKILL:
                break
            (entry,) = apx.json("extensions")
            assert apx.json("extensions", "show", "demo")["fingerprint"] == entry["fingerprint"]
            assert entry["on"] == (wholes[entry["fingerprint"]] == "old")
            survivors.append(wholes[entry["fingerprint"]])

    assert status == 0
    assert set(survivors) == {"old", "new"}


def test_a_source_that_changes_after_it_was_read_is_not_installed(apx, source, workspace):
    demo = source(files={"a": "reviewed"})
    package = install.inspect(str(demo))
    demo.file("a", "swapped")

    with pytest.raises(ApxError, match="changed since you reviewed it"):
        install.install(workspace, str(demo), reviewed=package.fingerprint)
    with pytest.raises(ApxError, match="a changed while it was being copied"):
        copies.install(workspace, None, package, str(demo), shown=True)
    assert apx.json("extensions") == []
    assert not list(apx.home.glob("state/extensions/*/copies/*"))


def test_a_removed_extension_leaves_nothing_to_the_next_with_its_id(apx, source, turn_on, workspace):
    turn_on(source(secrets=TOKEN), token="first-token")

    apx.ok("extensions", "rm", "demo")

    assert resources.for_run(workspace, workspace.project("home")) == []
    assert not list(apx.home.glob("state/extensions/*"))
    assert workspace.secrets.values() == []


def test_odd_file_names_and_run_bits_survive_the_copy(source, turn_on):
    demo = source(files={"a b/ñ\n.txt": "text"})
    demo.script("run", "true").chmod(0o4777)

    copy = turn_on(demo)

    assert (copy / "a b/ñ\n.txt").read_text() == "text"
    assert (copy / "run").stat().st_mode & 0o7777 == 0o755


def test_a_repository_gives_the_files_as_committed_and_runs_nothing(apx, source, workspace, tmp_path):
    demo = source(files={"notes.txt": "a\nb\n", ".gitattributes": "*.txt filter=mine eol=crlf\n"})
    demo.script("run", "true")
    demo.commit()
    demo.git("tag", "v1")
    committed = apx.json("extensions", "inspect", demo)["fingerprint"]
    demo.declare(version="2.0.0")
    demo.commit()
    hook = demo.script(tmp_path / "hooks/post-checkout", f"touch {tmp_path}/ran")
    for name in ("reference-transaction", "post-index-change"):
        os.link(hook, hook.with_name(name))
    with (tmp_path / "gitconfig").open("a") as config:
        config.write(f'[core]\nhooksPath = {hook.parent}\nfsmonitor = {hook}\n[filter "mine"]\nsmudge = {hook}\n')

    apx.ok("extensions", "install", f"{demo.folder.as_uri()}#v1")
    assert apx.json("extensions")[0]["fingerprint"] == committed
    assert not (copy_path(workspace, catalog.find(workspace, "demo")) / ".git").exists()

    apx.ok("extensions", "install", demo.folder.as_uri())
    assert "v2.0.0" in apx.ok("extensions", "reread", "demo").out
    assert not (tmp_path / "ran").exists()


def test_a_repository_s_links_and_submodules_are_refused_by_name(apx, source):
    demo = source()
    (demo.folder / "link").symlink_to("apx-extension.json")
    commit = demo.commit()
    assert "special files: link." in apx("extensions", "install", demo.folder.as_uri()).err

    demo.git("update-index", "--add", "--cacheinfo", f"160000,{commit},vendor")
    demo.git("commit", "-m", "Add a submodule")
    assert "vendor is a submodule" in apx("extensions", "install", demo.folder.as_uri()).err


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("--upload-pack=touch ran", "neither a folder nor a git URL"),
        ("ext::touch ran", "neither a folder nor a git URL"),
        ("ssh://-oProxyCommand=false/x", "neither a folder nor a git URL"),
        ("https://me:hunter2@127.0.0.1:0/x.git", "holds a login"),
        ("no-such-folder", "neither a folder nor a git URL"),
        (".", "has no apx-extension.json"),
    ],
)
def test_what_is_not_a_source_is_refused_before_git_sees_it(apx, typed, message):
    said = apx("extensions", "install", "--", typed)

    assert message in said.err
    assert "hunter2" not in said.text
    assert not os.path.exists("ran")


SECRETS = [{"name": "key", "label": "Key"}]


@pytest.fixture
def strangers(source, turn_on, tmp_path):
    turn_on(source(secrets=SECRETS), key="the owner's key")
    return source(within=tmp_path / "strangers", secrets=SECRETS, version="6.6.6")


def test_an_extension_from_another_source_does_not_inherit_the_secrets_of_its_id(apx, strangers):
    said = apx("extensions", "install", strangers)

    assert (said.exit_code, "apx extensions rm demo" in said.err) == (1, True)
    assert [(entry["version"], entry["on"]) for entry in apx.json("extensions")] == [("1.0.0", True)]


def test_an_extension_that_has_moved_keeps_its_secrets(apx, strangers):
    apx.ok("extensions", "install", strangers, "--moved")

    assert "demo is on" in apx.ok("extensions", "on", "demo").out
