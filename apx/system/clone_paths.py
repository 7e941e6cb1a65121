"""The layout of a followed project's clone, inside `state/`."""

import re
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

FOLLOWED = "followed"


@dataclass(frozen=True)
class ClonePaths:
    root: Path

    @classmethod
    def of(cls, state: Path, identity: str) -> Self:
        """Locate a clone by its project's identity, so that it is found again with or without the ledger."""
        import hashlib

        return cls(state / FOLLOWED / hashlib.sha256(identity.encode()).hexdigest()[:16])

    @property
    def work(self) -> Path:
        """The repository and its working folder, in which runs happen."""
        return self.root / "work"

    @property
    def tip(self) -> Path:
        """A disposable checkout of the last fetched commit, from which plans are read."""
        return self.root / "tip"

    @property
    def set_aside(self) -> Path:
        """Holds a folder for each time that files were moved out of the working folder."""
        return self.root / "set-aside"

    @property
    def fetch_lock(self) -> Path:
        return self.root / "fetch.lock"

    @property
    def update_lock(self) -> Path:
        return self.root / "update.lock"

    def new_set_aside(self) -> Path:
        """Make a folder to set files aside in, with a mark beside it that stays until the owner has been told."""
        import tempfile

        self.set_aside.mkdir(exist_ok=True)
        folder = Path(tempfile.mkdtemp(prefix=time.strftime("%Y-%m-%d-"), dir=self.set_aside))
        folder.with_suffix(".unreported").touch()
        return folder

    def unreported(self) -> list[Path]:
        """List the marks of the set-aside folders that the owner has not been told about."""
        return sorted(self.set_aside.glob("*.unreported"))


def where_runs_happen(folder: Path) -> Path:
    """Return the working folder that a place in a clone's `tip` stands for. Any other folder stands for itself."""
    clone = _clone_around(folder)
    if clone and folder.is_relative_to(clone.tip):
        return clone.work / folder.relative_to(clone.tip)
    return folder


def is_in_working_folder(folder: Path) -> bool:
    clone = _clone_around(folder)
    return clone is not None and folder.is_relative_to(clone.work)


def _clone_around(folder: Path) -> ClonePaths | None:
    match = re.match(rf".*?/{FOLLOWED}/[0-9a-f]{{16}}(?=/)", str(folder))
    if match is None:
        return None
    return ClonePaths(Path(match[0]))
