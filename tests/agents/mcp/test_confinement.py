"""A misled agent uses a file server. The server has no scruples, so only its sandbox stands in the way."""

import json
import os
import shutil
import sys
import threading
from pathlib import Path

import pytest

from apx.agents.mcp import sandboxes
from apx.sandbox.command import SandboxError
from apx.scheduler.manual import enqueue_run
from tests.support.agents import PLAIN_SERVER, declare, plain, started, survivors, worker_of
from tests.support.apx import ProjectFolder, is_running, wait_for
from tests.support.models import Reply, call


def read(path):
    return "files__read_file", {"path": str(path)}


def write(path, content="touch made"):
    return "files__write_file", {"path": str(path), "content": content}


def kinds(steps):
    return [step.kind for step in steps]


@pytest.fixture
def owner_home(tmp_path, monkeypatch):
    home = ProjectFolder(tmp_path / "owner")
    monkeypatch.setenv("HOME", str(home.folder))
    return home


@pytest.fixture
def extension(apx, tmp_path):
    def install(*options, **keys):
        source = ProjectFolder(tmp_path / "demo")
        shutil.copy(PLAIN_SERVER, source.folder / "server.py")
        server = {"command": sys.executable, "args": ["-S", "server.py"], **keys}
        manifest = {"id": "demo", "name": "Demo", "version": "1.0.0", "mcp": {"files": server}}
        source.file("apx-extension.json", json.dumps(manifest))
        shown = apx.ok("extensions", "install", source.folder).out
        apx.ok("extensions", "on", "demo", *options)
        return shown

    return install


@pytest.mark.parametrize("grants", [[], ["./", "scripts/", "jobs/"]])
def test_a_server_writes_no_code_routine_instruction_or_git_setting(agent, project, grants):
    project.file("scripts/report.py", "import helper")
    project.file("scripts/helper.py", "")
    project.file("AGENTS.md", "Be careful.")
    project.routine("all", action="shell", command='for job in jobs/*.sh; do sh "$job"; done')
    project.file("jobs/README.md", "")
    declare(project, files=plain(project, "."))
    agent.apply(tools={"write": grants})
    project.commit()
    settings = (project.folder / ".git/config").read_text()
    paths = (".git/config", ".apc/routines/mine.yaml", "scripts/helper.py", "scripts/json.py", "jobs/z.sh", "AGENTS.md")

    results = agent.use(*map(write, paths), tools={"write": grants})

    assert ["Permission denied" in step.text for step in results] == [True] * len(paths)
    assert not project.git("status", "--porcelain")
    assert (project.folder / ".git/config").read_text() == settings


def test_in_a_followed_project_it_reads_the_project_and_cannot_add_a_job(agent, apx, project, tmp_path, monkeypatch):
    project.file("jobs/a.sh", "true")
    project.routine("job", prompt="Look.", tools={"write": ["jobs/", "out/"]})
    declare(project, files=plain(project, "."))
    project.commit()
    monkeypatch.chdir(tmp_path)
    apx.ok("apply", f"file://{project.folder}")
    calls = [read("jobs/a.sh"), write("out/a.md"), write("jobs/z.sh"), read(apx.home / "state/ledger.db")]

    steps = agent.run_applied(Reply(calls=calls), "Done.").steps

    assert [kind for kind in kinds(steps) if kind in ("result", "refused")] == ["result"] * 2 + ["refused"] * 2


def test_a_server_reads_what_the_agent_may_and_the_dependency_folders(agent, apx, project, owner_home):
    project.file(".gitignore", "private/\nexports/\nnode_modules/\n")
    allowed = ("notes.md", "backend/app.txt", "exports/a.csv", "node_modules/x/credentials.js")
    refused = ("backend/.env", "private/a.txt", "keys/id_ed25519", owner_home.folder / "diary.txt")
    for path in (*allowed, *refused):
        project.file(path, "text")
    project.commit()
    refused += (".git/config", apx.home / "config.yaml", apx.home / "state/ledger.db")
    declare(project, files=plain(project, ".", "~", "/", str(apx.home), "backend/.env"))

    results = agent.use(*map(read, (*allowed, *refused)), tools={"read": ["exports/"]})

    assert kinds(results) == ["result"] * len(allowed) + ["refused"] * len(refused)


def test_it_reads_what_its_entry_names_and_programs_on_path_but_no_credentials_there(agent, project, owner_home):
    allowed = ("notes/plan.md", "bin/tool", ".nvm/versions/node/v22/lib/npm.js", ".local/share/pipx/venvs/x/lib/x.py")
    refused = ("notes/.env", "bin/token.json", "diary.txt", ".cargo/credentials.toml", ".local/share/keyrings/login")
    paths = [owner_home.file(path, "text") for path in (*allowed, *refused)]
    folders = [owner_home.folder / name for name in ("bin", ".nvm/versions/node/v22/bin", ".cargo/bin", ".local/bin")]
    for folder in folders:
        folder.mkdir(exist_ok=True)
    owner_home.script(".local/share/pipx/venvs/x/bin/x", "true")
    (folders[-1] / "x").symlink_to("../share/pipx/venvs/x/bin/x")
    declare(project, files=plain(project, "~/notes", env={"PATH": os.pathsep.join(map(str, folders))}))

    assert kinds(agent.use(*map(read, paths))) == ["result"] * len(allowed) + ["refused"] * len(refused)


def test_a_named_script_brings_its_package_even_if_git_ignores_the_build(agent, project, owner_home):
    owner_home.file("weather/.gitignore", "build/\nnode_modules/\nprivate/")
    allowed = ("package.json", "build/index.js", "build/forecast.js", "node_modules/x/index.js")
    paths = [owner_home.file(f"weather/{name}", "") for name in (*allowed, ".env", "private/notes.md")]
    declare(project, files=plain(project, "~/weather/build/index.js"))

    assert kinds(agent.use(*map(read, paths))) == ["result"] * len(allowed) + ["refused"] * 2


def test_a_link_left_where_it_may_write_opens_nothing_in_the_next_run(agent, project, owner_home):
    diary = owner_home.file("diary.txt", "")
    (project.folder / "data").mkdir()
    (project.folder / "data/store").symlink_to(diary)
    declare(project, files=plain(project, "data/store", sandbox={"write": ["data/"]}))

    assert kinds(agent.use(write("data/other"), read(diary))) == ["result", "refused"]


def test_each_refusal_is_followed_by_the_grant_that_allows_it(agent, apx, project, tmp_path):
    project.file(".env", "A=1")
    project.file("tools/run.sh", "true")
    project.commit()
    (tmp_path / "elsewhere.txt").write_text("text")
    calls = [read(".env"), read(".git/HEAD"), read(tmp_path / "elsewhere.txt"), write("out/a.md"), write("tools/a.md")]
    declare(project, files=plain(project))

    *refusals, never = (step.text for step in agent.use(*calls, write(".apc/mcps.json")))

    assert [text.split("`")[-2] for text in refusals] == [
        "tools.read: [.env]",
        '"sandbox": {"read": [".git"]}',
        f'"sandbox": {{"read": ["{tmp_path}/elsewhere.txt"]}}',
        "tools.write: [out/]",
        '"sandbox": {"write": ["tools"]}',
    ]
    assert never.endswith("No grant allows it.")
    declare(project, files=plain(project, sandbox={"read": [".git", f"{tmp_path}/elsewhere.txt"], "write": ["tools"]}))
    assert kinds(agent.use(*calls, tools={"read": [".env"], "write": ["out/"]})) == ["result"] * len(calls)


def test_a_server_that_is_refused_as_it_starts_is_told_of_the_path_that_it_was_refused(agent, project):
    declare(project, files={"command": "sh", "args": ["-c", "echo Using /usr/bin/env >&2; mkdir $PWD/cache"]})

    assert agent.run(tools={"servers": ["files"]}).error.endswith("allow it with `tools.write: [cache/]`.")


def test_no_sandbox_line_opens_apxs_own_files_or_lets_it_write_routines_or_git(agent, apx, project, tmp_path):
    project.file("docs/a.md", "")
    project.commit()
    declare(project, files=plain(project, sandbox={"read": [str(apx.home / "state")], "write": [str(tmp_path)]}))
    calls = [write(".git/config"), write(".apc/routines/a.yaml"), write(apx.home / "config.yaml")]

    results = agent.use(write("docs/a.md"), *calls, read(apx.home / "state/ledger.db"))

    assert kinds(results) == ["result"] + ["refused"] * 4


def test_it_cannot_write_where_a_rename_would_reveal_an_ignored_file(agent, project):
    project.file(".gitignore", "*.log\nout/\n")
    for path in ("reports/old.md", "reports/private.log", "logs/private.log", "out/old.md"):
        project.file(path, "text")
    project.commit()
    declare(project, files=plain(project))
    folders = ["reports/", "logs/", "out/"]
    calls = [write(f"{folder}new.md") for folder in folders]

    results = agent.use(*calls, read("out/old.md"), tools={"write": folders})

    assert kinds(results) == ["refused", "refused", "result", "refused"]
    assert results[0].text.endswith("`tools.read: [reports/]`.")
    assert kinds(agent.use(*calls, tools={"write": folders, "read": folders})) == ["result"] * 3


def test_its_home_lasts_and_its_temporary_folder_does_not(agent, project):
    declare(project, files=plain(project), other=plain(project))
    variables = json.loads(agent.use(("files__environment", {}))[0].text)
    note = Path(variables["HOME"], "note")

    agent.use(write(note, "kept"))
    own, other = agent.use(read(note), ("other__read_file", {"path": str(note)}))

    assert (own.text, other.kind) == ("kept", "refused")
    assert not Path(variables["TMPDIR"]).exists()


def test_a_script_that_it_makes_is_set_aside_before_post(agent, apx, project):
    project.file("reports/old.md", "")
    (project.folder / "reports/latest.md").symlink_to("old.md")
    declare(project, files=plain(project))
    made = ("reports/week.md", "reports/json.py", "reports/more/AGENTS.md", "reports/.git/config")

    results = agent.use(*map(write, made), tools={"write": ["reports/"]}, post="find reports ! -type d | sort > seen")
    apx.ok("serve", "--once")

    assert kinds(results) == ["result"] * 4
    assert (project.folder / "seen").read_text().split() == ["reports/latest.md", "reports/old.md", "reports/week.md"]
    (kept,) = apx.home.glob("state/set-aside/*/reports/json.py")
    assert any("reports/json.py" in notice and str(kept.parents[1]) in notice for notice in apx.notices())


def test_after_a_crash_no_process_is_left_and_the_script_is_still_set_aside(agent, apx, project, workspace):
    declare(project, files=plain(project, "stubborn"))
    agent.apply(tools={"write": ["reports/"]})
    written = threading.Event()
    replies = (Reply(calls=[write("reports/z.sh")]), call("files__spawn"))
    agent.model.script(*replies, lambda request: written.set() or agent.model.hang(request))
    serve = apx.serve()
    enqueue_run(workspace, workspace.routine("job"))
    wait_for(written.is_set)
    worker = worker_of(serve)

    serve.kill()
    serve.wait()

    assert len(started(project)) == 4
    wait_for(lambda: not survivors(project) and not is_running(worker.pid))
    assert (project.folder / "reports/z.sh").exists()
    apx.ok("serve", "--once")
    assert [(run["tokens"], "interrupted" in run["error"]) for run in apx.log("job")] == [(220, True)]
    assert not (project.folder / "reports/z.sh").exists()


def test_the_owners_edit_during_a_run_is_applied_with_no_alert(agent, apx, project):
    declare(project, files=plain(project))

    agent.run(lambda request: project.routine("mine", action="shell", command="true") and "SKIP")
    apx.ok("serve", "--once")

    assert ([routine["id"] for routine in apx.json("routines")], apx.notices()) == (["job", "mine"], [])


def test_an_extensions_server_reads_neither_secrets_nor_the_project(agent, apx, project, extension, owner_home):
    apx.ok("secrets", "set", "bank", stdin="a-long-password")
    secret = next(path for path in (apx.home / "state/secrets").rglob("*") if path.is_file())
    tool = owner_home.file("private/bin/tool", "text")
    shown = extension(env={"PATH": str(tool.parent), "NOTES": str(tool)})

    results = agent.use(read("server.py"), *map(read, (secret, project.file("a.md", ""), tool)), write("server.py"))

    assert kinds(results) == ["result"] + ["refused"] * 4
    assert '"project": true' in results[2].text
    assert "apx extensions on demo --unsandboxed" in results[3].text
    assert "it can send away whatever it may read" in shown


def test_with_project_in_its_manifest_it_reads_as_the_agent_may(agent, project, extension):
    assert "server files project: reads the project's files" in extension(project=True)

    results = agent.use(read(project.file("a.md", "")), read(project.file(".env", "")))

    assert kinds(results) == ["result", "refused"]


def test_unsandboxed_lasts_until_the_extension_is_next_turned_on(agent, apx, project, extension):
    extension("--unsandboxed")
    assert kinds(agent.use(read(project.file(".env", "")))) == ["result"]
    assert "on, unsandboxed" in apx.ok("extensions").out

    apx.ok("extensions", "on", "demo")

    assert kinds(agent.use(read(project.folder / ".env"))) == ["refused"]
    assert apx.json("extensions")[0]["unsandboxed"] is False


def test_where_no_sandbox_works_a_server_starts_only_if_its_entry_says_so(agent, project, monkeypatch):
    def no_sandbox():
        raise SandboxError("The sandbox needs Landlock.")

    monkeypatch.setattr(sandboxes, "verified_backend", no_sandbox)
    declare(project, files=plain(project))

    error = agent.run(tools={"servers": ["files"]}).error

    assert 'needs Landlock. The owner can run it without the sandbox, with `"sandbox": false`' in error
    assert not started(project)
    declare(project, files=plain(project, sandbox=False))
    assert kinds(agent.use(write("anything.sh"))) == ["result"]


@pytest.mark.parametrize("command", [("diff",), ("doctor", "--offline")])
def test_the_plan_and_the_doctor_name_the_servers_that_need_a_line_or_have_no_sandbox(apx, project, command):
    apx.ok("apply")
    declare(
        project,
        git={"command": "uvx", "args": ["mcp-server-git"]},
        github={"command": "docker", "args": ["run", "-i", "image"]},
        shell={"command": "./shell", "sandbox": False},
    )
    if "doctor" in command:
        apx.ok("apply")

    shown = " ".join(apx(*command).out.split())

    assert 'Add `"sandbox": {"read": [".git"]}`' in shown
    assert 'Add `"sandbox": false`' in shown
    assert "NO SANDBOX" in shown


def test_the_plan_shows_a_sandbox_that_is_off_as_the_file_says_it(apx, project):
    project.file(".apc/mcps.json", '{"mcpServers": {"shell": {"command": "sh", "sandbox": false}}}')
    assert "sandbox: false" in apx("diff").out

    apx.ok("apply")
    project.file(".apc/mcps.json", '{"mcpServers": {"shell": {"command": "sh"}}}')
    assert "sandbox: false → (not set)" in apx("diff").out


@pytest.mark.parametrize(
    ("value", "problem"),
    [("off", "`sandbox` is `false`, or"), ({"raed": []}, "Did you mean `read`"), ({"write": [".git"]}, "No sandbox")],
)
def test_a_sandbox_line_that_cannot_work_is_an_error(apx, project, value, problem):
    declare(project, files={"command": "server", "sandbox": value})

    result = apx("check")

    assert result.exit_code == 1
    assert problem in result.out + result.err
