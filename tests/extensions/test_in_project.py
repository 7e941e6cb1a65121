import shutil

import pytest

from apx.extensions import in_project, resources
from apx.ledger import conditions
from apx.ledger.conditions import ConditionKind
from tests.support.apx import ProjectFolder

KEYS = {
    "mcp": {"crm": {"command": "python3", "env": {"TOKEN": "secret://token"}}},
    "secrets": [{"name": "token", "label": "Token"}],
    "routines": [{"name": "Monday pipeline", "schedule": {"kind": "cron", "cron": "0 9 * * 1"}, "prompt": "List."}],
}


@pytest.fixture
def demo(source, project, apx):
    """In the project, applied and on."""
    demo = source(within=project.folder / ".apc/extensions", **KEYS)
    apx.ok("apply")
    apx.ok("extensions", "secret", "demo", "token", stdin="acme-token")
    apx.ok("extensions", "on", "demo")
    return demo


def servers_of(workspace, project):
    return [each.servers["crm"] for each in resources.for_run(workspace, workspace.project(project))]


def test_it_is_part_of_the_plan_and_arrives_off(source, project, apx, states):
    source(within=project.folder / ".apc/extensions", **KEYS)

    assert [(c["op"], c["kind"], c["id"]) for c in apx.json("diff")["changes"]] == [("add", "extension", "demo")]
    assert states() == {}
    assert "server crm: TOKEN=secret://token python3" in apx.ok("apply").out
    assert states() == {"acme/demo": False}
    assert apx.json("diff")["changes"] == []


def test_extensions_with_one_id_share_nothing(demo, source, turn_on, apx, workspace, tmp_path, states):
    assert servers_of(workspace, "home") == []
    turn_on(source(**KEYS), token="everyone's")
    other = ProjectFolder(tmp_path / "other")
    source(within=other.folder / ".apc/extensions", **KEYS)
    apx.ok("apply", other.folder)
    assert states() == {"demo": True, "acme/demo": True, "other/demo": False}
    apx.ok("extensions", "secret", "other/demo", "token", stdin="other-token")
    apx.ok("extensions", "on", "other/demo")

    servers = [server for name in ("home", "acme", "other") for server in servers_of(workspace, name)]

    assert [server.env["TOKEN"] for server in servers] == ["everyone's", "acme-token", "other-token"]
    assert len({server.folder for server in servers}) == len({server.env["APX_DATA_DIR"] for server in servers}) == 3


def test_a_change_that_the_owner_was_not_shown_needs_its_fingerprint(demo, apx, states, workspace):
    demo.declare(mcp={"crm": {"command": "sh"}})

    apx.ok("serve", "--once")

    assert states() == {"acme/demo": False}
    assert "acme/demo is off" in apx.notices()[0]
    said = apx("extensions", "on", "demo")
    assert (said.exit_code, "new server crm: sh" in said.out) == (1, True)
    apx.ok("extensions", "on", "demo", "--fingerprint", said.err.split()[-1])
    assert servers_of(workspace, "acme")[0].command == "sh"


def test_a_change_that_apply_showed_is_off_and_needs_only_on(demo, apx, states):
    demo.file("more", "text")

    assert "not applied" in apx("extensions", "reread", "demo", "--on").err
    assert states() == {"acme/demo": True}
    apx.ok("apply")
    assert states() == {"acme/demo": False}
    apx.ok("extensions", "on", "demo")


def test_a_folder_that_comes_back_is_off_and_has_its_secrets(demo, apx, states, workspace, tmp_path):
    assert "part of its project" in apx("extensions", "rm", "demo").err
    shutil.move(demo.folder, tmp_path / "away")
    apx.ok("serve", "--once")
    assert states() == {}

    shutil.move(tmp_path / "away", demo.folder)
    apx.ok("serve", "--once")

    assert states() == {"acme/demo": False}
    assert "acme/demo is off" in apx.notices()[0]
    apx.ok("extensions", "on", "demo")
    assert servers_of(workspace, "acme")[0].env["TOKEN"] == "acme-token"


def test_it_leaves_with_its_project_and_rm_then_deletes_its_secrets(demo, apx, states, workspace):
    apx.ok("projects", "rm", "acme")
    assert states() == {}

    apx.ok("extensions", "rm", "acme/demo")
    assert workspace.secrets.values() == []


def test_an_invalid_one_keeps_its_applied_copy(demo, apx, states):
    demo.declare(id="other")

    said = apx("apply")

    assert (said.exit_code, "but the folder is `demo`" in said.text) == (1, True)
    assert states() == {"acme/demo": True}


def test_an_apply_that_rolls_back_leaves_the_old_copy_on(demo, project, workspace):
    demo.file("more", "text")

    def fail_after_installing():
        with workspace.ledger.transaction():
            in_project.install(
                workspace, workspace.project("acme"), in_project.read(project.folder, "demo"), shown=False
            )
            raise OSError

    with pytest.raises(OSError):  # noqa: PT011
        fail_after_installing()

    assert servers_of(workspace, "acme")
    assert conditions.active(workspace.ledger, ConditionKind.EXTENSION) == []


def test_on_names_the_routines_that_gain_its_servers(demo, project, apx):
    project.routine("any", prompt="Hi")
    project.routine("named", prompt="Hi", tools={"servers": ["crm.list_*"]})
    project.routine("none", prompt="Hi", tools={"servers": []})
    project.routine("plain", action="message", text="Hi")
    apx.ok("apply")

    assert "These routines gain its servers: acme/any, acme/named\n" in apx.ok("extensions", "on", "demo").out


def test_a_template_becomes_a_routine_file_that_is_off(demo, project, apx):
    assert "It has: Monday pipeline" in apx("extensions", "add-routine", "demo", "Tuesday").err
    assert "serves only" in apx("extensions", "add-routine", "demo", "monday-pipeline", "-p", "home").err

    apx.ok("extensions", "add-routine", "demo", "monday", "pipeline", "--anchor")

    assert [(r["id"], r["enabled"], r["schedule"]) for r in apx.json("routines")] == [
        ("monday-pipeline", False, "0 9 * * 1")
    ]
    assert "anchor: true" in (project.routines / "monday-pipeline.yaml").read_text()
    assert "already has" in apx("extensions", "add-routine", "demo", "Monday pipeline").err
    apx.ok("extensions", "add-routine", "demo", "Monday pipeline", "--as", "Second look")
    assert "name: Second look" in (project.routines / "second-look.yaml").read_text()


def test_a_followed_remote_never_turns_one_on(source, apx, states, tmp_path):
    remote = ProjectFolder(tmp_path / "shop")
    demo = source(within=remote.folder / ".apc/extensions")
    remote.commit()
    apx.ok("apply", remote.folder.as_uri())
    assert states() == {"shop/demo": False}
    apx.ok("extensions", "on", "demo")

    remote.file("README.md", "Another change")
    remote.commit()
    apx.ok("serve", "--once")
    assert states() == {"shop/demo": True}

    demo.declare(mcp={"crm": {"command": "sh"}})
    remote.commit()
    apx.ok("serve", "--once")
    assert states() == {"shop/demo": False}
    assert apx("extensions", "on", "demo").exit_code == 1
