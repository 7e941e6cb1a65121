"""An extension's folder, read and checked. Nothing in it is run."""

import hashlib
import os
import posixpath
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from apx.errors import InvalidFileError, Problem
from apx.extensions import tree
from apx.extensions.tree import Files, TreeError
from apx.spec.documents import KeyPath
from apx.spec.limits import LARGEST_FILE
from apx.spec.manifest import MANIFEST, Manifest, McpServer, load_manifest
from apx.system.files import read_at_most


@dataclass(frozen=True)
class Package:
    folder: Path
    manifest: Manifest
    files: Files = field(repr=False)

    @cached_property
    def fingerprint(self) -> str:
        return tree.fingerprint_of(self.files)

    @property
    def skills(self) -> list[str]:
        if self.manifest.skills is None:
            return []
        prefix = "" if self.manifest.skills == "." else f"{self.manifest.skills}/"
        skill = re.compile(rf"{re.escape(prefix)}([^/]+)/(?i:SKILL\.md)")
        return sorted(match[1] for path in self.files if (match := skill.fullmatch(path)))


def read_package(folder: Path, called: str, files: Files | None = None) -> Package:
    """Raises InvalidFileError, whose problems name the folder as `called`. `files` spares hashing them again."""
    file = f"{called}/{MANIFEST}"
    try:
        content = read_at_most(folder / MANIFEST, LARGEST_FILE)
        manifest, document = load_manifest(content, file)
        files = files or tree.hash_files(folder, tree.list_files(folder, tree.is_left_out))
        if MANIFEST not in files or files[MANIFEST].sha256 != hashlib.sha256(content).hexdigest():
            raise TreeError("This file changed while it was being read, or its name is not in lower case.")
    except TreeError as error:
        raise InvalidFileError([Problem(file, 1, str(error))]) from None
    except OSError as error:
        name = tree.named([os.path.relpath(error.filename or folder, folder)])
        raise InvalidFileError([Problem(file, 1, f"{name} cannot be read: {error.strerror}.")]) from None
    package = Package(folder, manifest, files)
    if problems := [document.problem(path, message) for path, message in _lacking(package)]:
        raise InvalidFileError(problems)
    return package


def own_program(server: McpServer) -> str | None:
    """The file of the extension that is the server's command, if the command is not a program of the machine."""
    command = server.command or ""
    return posixpath.normpath(command) if "/" in command and not command.startswith("/") else None


def _lacking(package: Package) -> Iterator[tuple[KeyPath, str]]:
    manifest, files = package.manifest, package.files
    if manifest.skills and not package.skills:
        yield (
            ("skills",),
            f"`{manifest.skills}` holds no skill: add `{manifest.skills}/NAME/SKILL.md`, or remove the key.",
        )
    if manifest.plugin and manifest.plugin.entry not in files:
        yield ("plugin", "entry"), _absent(manifest.plugin.entry)
    for name, server in manifest.mcp.items():
        if (program := own_program(server)) and program not in files:
            yield ("mcp", name, "command"), _absent(program)
        elif program and not files[program].executable:
            yield ("mcp", name, "command"), f"`{program}` is not executable: run `chmod +x` on it."
        for index, argument in enumerate(server.args):
            if re.fullmatch(r"\./\S*", argument) and not _holds(files, path := posixpath.normpath(argument)):
                yield ("mcp", name, "args", index), _absent(path)


def _holds(files: Files, path: str) -> bool:
    return path == "." or path in files or any(other.startswith(f"{path}/") for other in files)


def _absent(path: str) -> str:
    if any(tree.is_left_out(str(place)) for place in (Path(path), *Path(path).parents)):
        return f"`{path}` is among the files that installing leaves out: name one that is copied."
    return f"`{path}` is not in the extension's folder: add the file, or correct the path."
