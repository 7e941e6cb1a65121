"""Installed extensions and their approvals."""

from typing import NamedTuple

from apx.ledger import Ledger


class InstalledExtension(NamedTuple):
    key: int
    project_key: int | None
    """None for an extension that was installed by command."""
    project: str | None
    id: str
    source: str
    applied: str
    copy: str
    fingerprint: str
    manifest: str
    """Canonical JSON of a `spec.manifest.Manifest`."""
    observe: str | None
    """None if the extension has no plugin."""
    shown: str | None
    approved: str | None
    is_on: bool
    stamp: str | None
    generation: int
    removed: bool
    unsandboxed: bool
    """Whether its servers run without the sandbox while it is on."""

    @property
    def address(self) -> str:
        return f"{self.project}/{self.id}" if self.project else self.id


class ExtensionContents(NamedTuple):
    fingerprint: str
    manifest: str
    files: str
    """JSON: each file's run bit and hash, by path."""
    observe: str | None = None


_SELECT = """
    SELECT e.key, project_key, p.name, id, source, applied, copy, fingerprint, manifest, observe, shown, approved,
        is_on, stamp, generation, e.removed, unsandboxed
    FROM extensions e LEFT JOIN projects p ON p.key = project_key"""


def list_all(ledger: Ledger) -> list[InstalledExtension]:
    """Return all extensions, including removed ones."""
    return _select(ledger, "")


def list_enabled(ledger: Ledger) -> list[InstalledExtension]:
    return _select(ledger, "WHERE is_on")


def enabled_for_project(ledger: Ledger, project_key: int) -> list[InstalledExtension]:
    """Return the extensions that are on for a project. Its own overrides one of the same id installed by command."""
    found = _select(ledger, "WHERE is_on AND coalesce(project_key, ?1) = ?1", project_key)
    return list({extension.id: extension for extension in found}.values())


def of_project(ledger: Ledger, project_key: int) -> list[InstalledExtension]:
    return _select(ledger, "WHERE project_key = ? AND NOT e.removed", project_key)


def get(ledger: Ledger, project_key: int | None, extension_id: str) -> InstalledExtension | None:
    found = _select(ledger, "WHERE project_key IS ? AND id = ?", project_key, extension_id)
    return found[0] if found else None


def put(
    ledger: Ledger,
    project_key: int | None,
    extension_id: str,
    source: str,
    copy: str,
    new: ExtensionContents,
    *,
    shown: bool,
) -> InstalledExtension:
    """Install or replace an extension, never turning it on. It stays on only if these are the approved files."""
    sql = """INSERT INTO extensions (project_key, id, source, copy, applied, fingerprint, manifest, observe, shown)
        VALUES (?1, ?2, ?3, ?4, ?5, ?5, ?6, ?7, iif(?8, ?5, NULL))
        ON CONFLICT DO UPDATE SET source = ?3, copy = ?4, applied = ?5, fingerprint = ?5, manifest = ?6, observe = ?7,
            shown = iif(?8, ?5, shown), is_on = is_on AND approved IS ?5, stamp = NULL, generation = generation + 1,
            removed = 0
        RETURNING key"""
    key = ledger.value(sql, project_key, extension_id, source, copy, new.fingerprint, new.manifest, new.observe, shown)
    _store_contents(ledger, key, new)
    return _select(ledger, "WHERE e.key = ?", key)[0]


def approve(
    ledger: Ledger, extension: InstalledExtension, contents: ExtensionContents, stamp: str | None, unsandboxed: bool
) -> bool:
    """Approve these contents and turn the extension on. Return False if another copy has since been installed."""
    sql = """UPDATE extensions SET is_on = 1, approved = ?3, shown = ?3, fingerprint = ?3, manifest = ?4, observe = ?5,
            stamp = ?6, unsandboxed = ?7, generation = generation + 1
        WHERE key = ?1 AND copy = ?2 AND NOT removed"""
    cursor = ledger.execute(
        sql,
        extension.key,
        extension.copy,
        contents.fingerprint,
        contents.manifest,
        contents.observe,
        stamp,
        unsandboxed,
    )
    if cursor.rowcount:
        _store_contents(ledger, extension.key, contents)
    return bool(cursor.rowcount)


def turn_off(ledger: Ledger, key: int, generation: int | None = None) -> bool:
    """Turn an extension off. Return False if it was off already, or is no longer at `generation`."""
    sql = "UPDATE extensions SET is_on = 0 WHERE key = ? AND is_on AND generation = coalesce(?, generation)"
    return bool(ledger.execute(sql, key, generation).rowcount)


def restart(ledger: Ledger, key: int) -> None:
    ledger.execute("UPDATE extensions SET generation = generation + 1 WHERE key = ?", key)


def set_stamp(ledger: Ledger, extension: InstalledExtension, stamp: str | None) -> None:
    sql = "UPDATE extensions SET stamp = ? WHERE key = ? AND generation = ?"
    ledger.execute(sql, stamp, extension.key, extension.generation)


def mark_removed(ledger: Ledger, key: int) -> None:
    ledger.execute("UPDATE extensions SET is_on = 0, removed = 1 WHERE key = ?", key)


def delete(ledger: Ledger, key: int) -> None:
    ledger.execute("DELETE FROM extensions WHERE key = ?", key)


def contents_of(ledger: Ledger, key: int, fingerprint: str | None) -> ExtensionContents | None:
    sql = "SELECT fingerprint, manifest, files FROM extension_contents WHERE extension_key = ? AND fingerprint = ?"
    row = ledger.row(sql, key, fingerprint)
    return ExtensionContents(*row) if row else None


def _store_contents(ledger: Ledger, key: int, contents: ExtensionContents) -> None:
    """Store these contents, and delete any that are no longer current, shown or approved."""
    ledger.execute("INSERT OR IGNORE INTO extension_contents VALUES (?, ?, ?, ?)", key, *contents[:3])
    ledger.execute(
        """DELETE FROM extension_contents AS c WHERE extension_key = ?1 AND NOT EXISTS (
            SELECT 1 FROM extensions e WHERE key = ?1 AND c.fingerprint IN (e.fingerprint, shown, approved))""",
        key,
    )


def _select(ledger: Ledger, where: str, *values: object) -> list[InstalledExtension]:
    return list(map(InstalledExtension._make, ledger.rows(f"{_SELECT} {where} ORDER BY id, p.name", *values)))
