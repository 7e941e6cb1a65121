"""Where an extension's copy, data, logs and secrets are kept. Two extensions with the same id share none of them."""

from dataclasses import dataclass
from pathlib import Path
from typing import Self

from apx.ledger.extensions import InstalledExtension
from apx.system.secrets import Secrets
from apx.workspace import Workspace


@dataclass(frozen=True)
class ExtensionPaths:
    root: Path
    secrets: Secrets

    @classmethod
    def named(cls, workspace: Workspace, project_key: int | None, extension_id: str) -> Self:
        name = extension_id if project_key is None else f"{extension_id}.{project_key}"
        return cls(workspace.home.state / "extensions" / name, workspace.secrets.scope(f"extension.{name}"))

    @classmethod
    def of(cls, workspace: Workspace, extension: InstalledExtension) -> Self:
        return cls.named(workspace, extension.project_key, extension.id)

    @property
    def copies(self) -> Path:
        return self.root / "copies"

    @property
    def data(self) -> Path:
        return self.root / "data"

    @property
    def homes(self) -> Path:
        """The folder that holds the HOME of each of its servers."""
        return self.root / "homes"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    def create(self) -> None:
        for folder in (self.copies, self.data, self.logs):
            folder.mkdir(parents=True, exist_ok=True)


def copy_path(workspace: Workspace, extension: InstalledExtension) -> Path:
    return ExtensionPaths.of(workspace, extension).copies / extension.copy
