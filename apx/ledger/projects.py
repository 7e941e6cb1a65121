"""Registered projects."""

from dataclasses import dataclass
from pathlib import Path

from apx.ledger.connection import Ledger, Row
from apx.system.home import HOME_PROJECT

_SELECT = (
    "SELECT key, name, folder, identity, branch, manual, remote, remote_path, revision, paused_until FROM projects"
)


@dataclass(frozen=True)
class Project:
    key: int
    """The key is 0 until the project is registered."""
    name: str
    folder: Path
    identity: str
    branch: str | None = None
    manual: bool = False
    remote: str | None = None
    """The URL that it follows. Its folder is then apx's own working folder for it."""
    remote_path: str = ""
    revision: str | None = None
    paused_until: float | None = None

    @property
    def is_home(self) -> bool:
        return self.name == HOME_PROJECT

    def is_paused(self, now: float) -> bool:
        return (self.paused_until or 0) > now


def list_all(ledger: Ledger) -> list[Project]:
    """Return the registered projects by name, with Home first."""
    rows = ledger.rows(f"{_SELECT} WHERE NOT removed ORDER BY name != ?, name", HOME_PROJECT)
    return [_from_row(ledger, row) for row in rows]


def list_removed(ledger: Ledger) -> list[Project]:
    """Return the projects that were removed, newest first."""
    return [_from_row(ledger, row) for row in ledger.rows(f"{_SELECT} WHERE removed ORDER BY key DESC")]


def by_identity(ledger: Ledger, identity: str) -> Project | None:
    row = ledger.row(f"{_SELECT} WHERE identity = ? AND NOT removed", identity)
    return _from_row(ledger, row) if row else None


def by_key(ledger: Ledger, key: int) -> Project:
    return _from_row(ledger, ledger.rows(f"{_SELECT} WHERE key = ?", key)[0])


def by_name(ledger: Ledger, name: str) -> Project | None:
    row = ledger.row(f"{_SELECT} WHERE name = ? AND NOT removed", name)
    return _from_row(ledger, row) if row else None


def save(ledger: Ledger, project: Project) -> Project:
    """Register or update a project. One with the name of a removed project continues that project's history."""
    key = project.key or ledger.value("SELECT key FROM projects WHERE name = ?", project.name)
    ledger.execute("UPDATE projects SET name = name || '~' || key WHERE name = ? AND key != ?", project.name, key)
    sql = """INSERT INTO projects (key, name, folder, identity, branch, manual, remote, remote_path, revision)
        VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT (key) DO UPDATE SET name = ?2, folder = ?3, identity = ?4,
            branch = ?5, manual = ?6, remote = ?7, remote_path = ?8, revision = ?9, removed = 0
        RETURNING key"""
    key = ledger.value(
        sql,
        key,
        project.name,
        str(_stored_folder(project)),
        project.identity,
        project.branch,
        project.manual,
        project.remote,
        project.remote_path,
        project.revision,
    )
    return by_key(ledger, key)


def remove(ledger: Ledger, key: int) -> None:
    ledger.execute("UPDATE projects SET removed = 1, paused_until = NULL WHERE key = ?", key)


def pause(ledger: Ledger, key: int, until: float | None) -> None:
    ledger.execute("UPDATE projects SET paused_until = ? WHERE key = ?", until, key)


def _stored_folder(project: Project) -> Path:
    """A followed project's folder is stored relative to the ledger, so that it moves with `APX_HOME`."""
    if project.remote:
        from apx.system.clone_paths import ClonePaths

        return ClonePaths.of(Path(), project.identity).work / project.remote_path
    return project.folder


def _from_row(ledger: Ledger, row: Row) -> Project:
    key, name, folder, identity, branch, manual, remote, remote_path, revision, paused_until = row
    folder = ledger.path.parent / folder
    return Project(key, name, folder, identity, branch, bool(manual), remote, remote_path, revision, paused_until)
