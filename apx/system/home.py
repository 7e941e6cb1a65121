"""The layout of `$APX_HOME`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from apx.errors import ApxError

HOME_PROJECT = "home"


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls) -> Self:
        """Return the home that the environment names, whether or not it exists."""
        return cls(cls.as_named().root.resolve())

    @classmethod
    def as_named(cls) -> Self:
        """Return that home with its links unresolved, which is quicker, and enough for reading a file in it."""
        return cls(Path(os.environ.get("APX_HOME") or "~/.apx").expanduser())

    @classmethod
    def open(cls) -> Self:
        """Return the home that the environment names, creating it on first use."""
        home = cls.locate()
        home.require_whole()
        if not home.state.is_dir():
            (home.project / ".apc" / "routines").mkdir(parents=True, exist_ok=True)
            home.state.mkdir(mode=0o700, exist_ok=True)
            (home.state / ".gitignore").write_text("*\n")
        return home

    def require_whole(self) -> None:
        """Refuse a home whose files a restore is swapping, or was when it was killed. It would pass for a new one."""
        if self.replaced.exists():
            raise ApxError(f"A restore of {self.root} has not finished. If it was cut short, run `apx restore` again.")

    def free_bytes(self) -> int:
        """Return the room that is left on the ledger's disk. Only root may use the blocks that are reserved."""
        disk = os.statvfs(self.state)
        blocks = disk.f_bfree if os.geteuid() == 0 else disk.f_bavail
        return blocks * disk.f_frsize

    @property
    def replaced(self) -> Path:
        """The folder that holds the home's earlier files while a restore swaps them. It exists only then."""
        return self.root / ".replaced"

    @property
    def config_file(self) -> Path:
        return self.root / "config.yaml"

    @property
    def project(self) -> Path:
        return self.root / HOME_PROJECT

    @property
    def state(self) -> Path:
        return self.root / "state"

    @property
    def config_cache(self) -> Path:
        return self.state / "config-summary.json"

    @property
    def last_good_config(self) -> Path:
        return self.state / "last-good-config.yaml"

    @property
    def ledger_file(self) -> Path:
        return self.state / "ledger.db"

    @property
    def secrets_folder(self) -> Path:
        return self.state / "secrets"

    @property
    def server_scratch(self) -> Path:
        """The folder in which a run keeps what its MCP servers need until it ends, under the run's id."""
        return self.state / "servers" / "running"

    def folder(self, *names: str) -> Path:
        """Return a folder inside `state`, creating it if need be."""
        folder = self.state.joinpath(*names)
        folder.mkdir(parents=True, exist_ok=True)
        return folder
