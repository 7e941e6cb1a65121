"""The layout of `$APX_HOME`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Self

HOME_PROJECT = "home"


@dataclass(frozen=True)
class Home:
    root: Path

    @classmethod
    def locate(cls) -> Self:
        """Return the home that the environment names, whether or not it exists."""
        return cls(Path(os.environ.get("APX_HOME") or "~/.apx").expanduser().resolve())

    @classmethod
    def open(cls) -> Self:
        """Return the home that the environment names, creating it on first use."""
        home = cls.locate()
        if not home.state.is_dir():
            (home.project / ".apc" / "routines").mkdir(parents=True, exist_ok=True)
            home.state.mkdir(mode=0o700, exist_ok=True)
            (home.state / ".gitignore").write_text("*\n")
        return home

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
