"""How one version of an extension differs from another."""

from dataclasses import dataclass

from apx.extensions.details import rights
from apx.extensions.tree import Files
from apx.spec.manifest import Manifest
from apx.system.text import as_line


@dataclass(frozen=True)
class Changes:
    new_rights: list[str]
    """One line for each server, secret or plugin permission that is new or different."""
    added: list[str]
    changed: list[str]
    removed: list[str]

    def lines(self, max_files: int = 40) -> list[str]:
        paths_by_mark = {"~": self.changed, "+": self.added, "-": self.removed}
        files = [f"{mark} {as_line(path)}" for mark, paths in paths_by_mark.items() for path in paths]
        lines = files[:max_files]
        if len(files) > max_files:
            lines.append(f"and {len(files) - max_files:,} more files")
        lines += [f"new {permission}" for permission in self.new_rights]
        return lines


def compare(old_manifest: Manifest | None, old: Files, new_manifest: Manifest, new: Files) -> Changes:
    old_permissions = rights(old_manifest) if old_manifest else []
    return Changes(
        new_rights=[permission for permission in rights(new_manifest) if permission not in old_permissions],
        added=sorted(new.keys() - old.keys()),
        changed=sorted(path for path in new.keys() & old.keys() if new[path] != old[path]),
        removed=sorted(old.keys() - new.keys()),
    )
