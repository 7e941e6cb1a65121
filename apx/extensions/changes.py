"""How one version of an extension differs from another."""

from dataclasses import dataclass

from apx.extensions.details import rights
from apx.extensions.tree import Files
from apx.spec.manifest import Manifest
from apx.system.text import as_line


@dataclass(frozen=True)
class Changes:
    new_rights: list[str]
    """Each server, secret or plugin right that is new or different."""
    added: list[str]
    changed: list[str]
    removed: list[str]

    def lines(self, most_files: int = 40) -> list[str]:
        marked = {"~": self.changed, "+": self.added, "-": self.removed}
        files = [f"{mark} {as_line(path)}" for mark, paths in marked.items() for path in paths]
        more = [f"and {len(files) - most_files:,} more files"] if len(files) > most_files else []
        return [*files[:most_files], *more, *(f"new {right}" for right in self.new_rights)]


def compare(old_manifest: Manifest | None, old: Files, new_manifest: Manifest, new: Files) -> Changes:
    old_rights = rights(old_manifest) if old_manifest else []
    return Changes(
        new_rights=[right for right in rights(new_manifest) if right not in old_rights],
        added=sorted(new.keys() - old.keys()),
        changed=sorted(path for path in new.keys() & old.keys() if new[path] != old[path]),
        removed=sorted(old.keys() - new.keys()),
    )
