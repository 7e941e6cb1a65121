import os
import tempfile
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from apx.agents.permissions import ReadPolicy, WritePolicy, readable_paths, readable_paths_in
from apx.agents.permissions.applied import AppliedCommand
from apx.agents.permissions.paths import is_within
from apx.errors import ApxError
from apx.spec.routine import Routine
from tests.support.apx import ProjectFolder

FOLDERS = st.sampled_from(["a", "a", "b", "data", ".ssh", ".cache", "node_modules", "credentials", ".apc"])
NAMES = st.sampled_from(["x.md", "x.json", "x.log", "x.py", "job", ".env", "db.env", "token.json", "vars", "AGENTS.md"])
PATHS = st.builds(lambda folders, name: "/".join((*folders, name)), st.lists(FOLDERS, max_size=3), NAMES)
FILES = st.sets(PATHS, min_size=1, max_size=14)
GRANTS = st.lists(
    st.sampled_from([".", "a/", "a/b", "b/", "data/", "data/a/", "*/x.log", "a/*.env", ".ssh/", "a/x.json", "a/*.md"]),
    max_size=3,
)
IGNORED = st.sets(st.sampled_from(["data/", "*.log", "/b", "node_modules/", "a/a/", "!a/x.log"]))
COMMANDS = st.sampled_from(["true", "sh a/job", "cd b && sh job", "sh data/*.sh", "python3 -m a.b.x"])


def make_project(scratch, files):
    project = ProjectFolder(Path(scratch).resolve() / "shop")
    for path in files:
        project.file(path, "x")
    return project


def is_allowed(resolve, path):
    try:
        resolve(path)
    except ApxError:
        return False
    return True


def is_listed(path, listed):
    return any(is_within(str(path), each) for each in listed)


def relative(paths, folder):
    return sorted(os.path.relpath(path, folder) for path in paths)


@settings(max_examples=80)
@given(FILES, IGNORED, GRANTS)
def test_a_sandbox_reads_exactly_the_files_that_the_tools_read(workspace, files, ignored, grants):
    with tempfile.TemporaryDirectory() as scratch:
        project = make_project(scratch, files)
        project.file(".gitignore", "\n".join(sorted(ignored, reverse=True)))
        policy = ReadPolicy(workspace.home, project.folder, grants, [f"{project.folder}/a/vars"])

        listed = readable_paths(policy)

        for path in files:
            assert is_listed(project.folder / path, listed) == is_allowed(policy.resolve_readable, path), path
        assert not any(is_within(one, other) for one in listed for other in listed if one != other)


@settings(max_examples=150)
@given(FILES, GRANTS, COMMANDS)
def test_a_sandbox_writes_nothing_that_the_tools_would_refuse(workspace, files, grants, command):
    with tempfile.TemporaryDirectory() as scratch:
        project = make_project(scratch, files)
        spec = Routine(action="shell", command=command).canonical()
        reading = ReadPolicy(workspace.home, project.folder, (), [f"{project.folder}/a/vars"])
        policy = WritePolicy(reading, grants, [AppliedCommand(project.folder, Routine, spec)])

        listed = policy.writable_paths()

        new_files = [f"{folder}/{name}" for folder in ("a", "a/b", "b", "data") for name in ("job", "new.json", "vars")]
        for path in [*files, *new_files]:
            if is_listed(project.folder / path, listed):
                assert is_allowed(policy.resolve_writable, path), path


def test_a_folder_with_nothing_hidden_is_listed_whole_and_any_other_entry_by_entry(workspace, project):
    project.file(".gitignore", ".venv/\nbuild/")
    for path in ("docs/a/b.md", "app/main.py", "app/db.env", "app/lib/x.py", "build/x", ".venv/lib/credentials.py"):
        project.file(path, "x")
    project.commit()
    policy = ReadPolicy(workspace.home, project.folder)

    assert relative(readable_paths(policy), project.folder) == [".apc", ".gitignore", "app/lib", "app/main.py", "docs"]
    assert str(project.folder / ".venv") in readable_paths(policy, dependencies=True)


def test_a_named_folder_is_filtered_wherever_it_is(workspace, project, tmp_path):
    project.file(".gitignore", "dist/\nprivate/")
    for path in ("dist/server.js", "dist/.env", "private/notes.md", "notes.md", "../.ssh/config", "../shared/a.md"):
        project.file(path, "x")
    policy = ReadPolicy(workspace.home, project.folder)

    assert relative(readable_paths_in(policy, project.folder / "dist"), project.folder) == ["dist/server.js"]
    assert readable_paths_in(policy, tmp_path / ".ssh/config") == []
    assert readable_paths_in(policy, workspace.home.state) == []
    listed = readable_paths_in(policy, tmp_path)
    readable = [project.folder / "notes.md", tmp_path / "shared/a.md"]
    hidden = [project.folder / "private/notes.md", tmp_path / ".ssh/config", workspace.home.ledger_file]
    assert [path for path in readable + hidden if is_listed(path, listed)] == readable


def test_an_installation_keeps_what_it_ignores_and_its_certificates_but_not_its_keys(workspace, project, tmp_path):
    pyenv = ProjectFolder(tmp_path / "pyenv")
    pyenv.file(".gitignore", "versions/")
    pyenv.commit()
    pyenv.file("versions/ssl/cacert.pem", "-----BEGIN CERTIFICATE-----")
    pyenv.file("versions/ssl/mine.pem", "-----BEGIN CERTIFICATE-----\n-----BEGIN PRIVATE KEY-----")
    pyenv.file("versions/lib/site-packages/google/credentials.py", "x")

    listed = readable_paths_in(ReadPolicy(workspace.home, project.folder), pyenv.folder, use_gitignore=False)

    assert relative(listed, pyenv.folder / "versions") == ["../.apc", "../.gitignore", "lib", "ssl/cacert.pem"]


@pytest.mark.parametrize(
    ("grant", "listed"),
    [
        ("out/", ["out"]),
        ("new", ["new"]),
        ("state.json", ["state.json"]),
        ("jobs/*.md", ["jobs/notes.md"]),
        ("absent.json", []),
        ("jobs/", []),
        ("keys/", []),
        ("link/", []),
        (".", []),
    ],
)
def test_a_server_writes_the_granted_folders_that_hold_no_code(workspace, project, grant, listed):
    for path in ("out/a/b.json", "state.json", "jobs/a.sh", "jobs/notes.md", "keys/db.env"):
        project.file(path, "x")
    (project.folder / "link").symlink_to(".apc")
    policy = WritePolicy(ReadPolicy(workspace.home, project.folder), [grant], [])

    assert relative(policy.writable_paths(), project.folder) == listed
    assert (policy.why_not_for_servers(grant) is None) == bool(listed)


def test_credentials_at_the_top_of_a_virtual_environment_are_hidden_and_its_packages_are_not(workspace, project):
    for path in ("venv/.env", "venv/pyvenv.cfg", "venv/lib/credentials.py"):
        project.file(path, "x")
    policy = ReadPolicy(workspace.home, project.folder)

    listed = relative(readable_paths(policy, dependencies=True), project.folder)

    assert listed == [".apc", "venv/lib", "venv/pyvenv.cfg"]
    assert policy.why_hidden("venv/.env")
    assert not policy.why_hidden("venv/lib/credentials.py")
