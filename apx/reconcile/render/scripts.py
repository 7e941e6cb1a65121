"""Adding to a plan the lines of each script that it would approve."""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from apx.ledger.routines import DeclaredRoutine
from apx.ledger.servers import DeclaredServer
from apx.reconcile.plan import ProjectState, ResourceKind
from apx.reconcile.render.changes import DescribedChange
from apx.reconcile.render.lines import changed_lines
from apx.system.scripts import text_of
from apx.system.text import as_line, escape_controls

_NOT_SHOWN = "(not shown: it is large, or is not text)"


class ScriptLines:
    """Shows scripts in one plan. `old_text` gives an approved script's text by its hash, if that is known."""

    def __init__(self, folder: Path, old_text: Callable[[str], str | None], redact: Callable[[str], str]) -> None:
        self._folder = folder
        self._old_text = old_text
        self._redact = redact
        self._shown: set[str] = set()

    def add_to(
        self, items: Iterable[DescribedChange], before: ProjectState, after: ProjectState
    ) -> list[DescribedChange]:
        """Give a changed script its changed lines, and a routine or server the scripts that it newly names."""
        result = []
        for item in items:
            kind, name, old_hash, new_hash = item.change
            lines = []
            if kind is ResourceKind.SCRIPT and new_hash:
                lines = self._lines(name, old_hash, new_hash)
            elif kind is ResourceKind.ROUTINE:
                lines = self._newly_named(name, before.routines, after.routines)
            elif kind is ResourceKind.SERVER:
                lines = self._newly_named(name, before.servers, after.servers)
            result.append(item._replace(details=[*item.details, *lines]) if lines else item)
        return result

    def _newly_named(
        self,
        name: str,
        before: Mapping[str, DeclaredRoutine | DeclaredServer],
        after: Mapping[str, DeclaredRoutine | DeclaredServer],
    ) -> list[str]:
        if name not in after:
            return []
        known = dict(before[name].scripts.hashes) if name in before else {}
        lines = []
        for path, digest in after[name].scripts.hashes:
            if path in known:
                continue
            title = f"script {as_line(path)}:"
            if path in self._shown:
                lines.append(f"{title} as above")
            else:
                self._shown.add(path)
                lines += [title, *(f"  {line}" for line in self._lines(path, None, digest))]
        return lines

    def _lines(self, path: str, old_hash: str | None, new_hash: str) -> list[str]:
        new = text_of(self._folder / path, new_hash)
        if new is None:
            return [_NOT_SHOWN]
        old = self._old_text(old_hash) if old_hash else None
        lines = changed_lines(self._redact(old or ""), self._redact(new))
        if old is not None and not lines:
            return ["(only a secret or the last line's end differs)"]
        return list(map(escape_controls, lines))
