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
from apx.extensions import fingerprint
from apx.extensions.fingerprint import Files, TreeError
from apx.spec.documents import KeyPath
from apx.spec.limits import MAX_FILE_SIZE
from apx.spec.manifest import MANIFEST, Manifest, McpServer, load_manifest
from apx.system.files import read_at_most


@dataclass(frozen=True)
class Package:
    folder: Path
    manifest: Manifest
    files: Files = field(repr=False)

    @cached_property
    def fingerprint(self) -> str:
        return fingerprint.fingerprint_of(self.files)

    @property
    def skills(self) -> list[str]:
        if self.manifest.skills is None:
            return []
        prefix = "" if self.manifest.skills == "." else f"{self.manifest.skills}/"
        skill_pattern = re.compile(rf"{re.escape(prefix)}(?:[^./][^/]*/){{0,3}}([^/]+)/(?i:SKILL\.md)")
        matches = [skill_pattern.fullmatch(path) for path in self.files]
        return sorted(match[1] for match in matches if match)


def read_package(folder: Path, called: str, files: Files | None = None) -> Package:
    """Read and validate an extension's folder, or raise InvalidFileError.

    Problems name the folder as `called`. Pass `files` if they are already hashed.
    """
    file = f"{called}/{MANIFEST}"
    try:
        content = read_at_most(folder / MANIFEST, MAX_FILE_SIZE)
        manifest, document = load_manifest(content, file)
        if not files:
            files = fingerprint.hash_files(folder, fingerprint.list_files(folder, fingerprint.is_excluded))
        if MANIFEST not in files or files[MANIFEST].sha256 != hashlib.sha256(content).hexdigest():
            raise TreeError("This file changed while it was being read, or its name is not in lower case.")
    except TreeError as error:
        raise InvalidFileError([Problem(file, 1, str(error))]) from None
    except OSError as error:
        name = fingerprint.format_paths([os.path.relpath(error.filename or folder, folder)])
        raise InvalidFileError([Problem(file, 1, f"{name} cannot be read: {error.strerror}.")]) from None
    package = Package(folder, manifest, files)
    problems = [document.problem(path, message) for path, message in _file_problems(package)]
    if problems:
        raise InvalidFileError(problems)
    return package


def bundled_program(server: McpServer) -> str | None:
    """Return the extension's file that is the server's command, or None if the command is not one of its files."""
    command = server.command or ""
    if "/" not in command or command.startswith("/"):
        return None
    return posixpath.normpath(command)


def _file_problems(package: Package) -> Iterator[tuple[KeyPath, str]]:
    manifest, files = package.manifest, package.files
    if manifest.skills and not package.skills:
        yield (
            ("skills",),
            f"`{manifest.skills}` holds no skill: add `{manifest.skills}/NAME/SKILL.md`, or remove the key.",
        )
    if manifest.plugin and manifest.plugin.entry not in files:
        yield ("plugin", "entry"), _missing_file_message(manifest.plugin.entry)
    for name, server in manifest.mcp.items():
        program = bundled_program(server)
        if program and program not in files:
            yield ("mcp", name, "command"), _missing_file_message(program)
        elif program and not files[program].executable:
            yield ("mcp", name, "command"), f"`{program}` is not executable: run `chmod +x` on it."
        for index, argument in enumerate(server.args):
            if not re.fullmatch(r"\./\S*", argument):
                continue
            path = posixpath.normpath(argument)
            if not _contains_path(files, path):
                yield ("mcp", name, "args", index), _missing_file_message(path)


def _contains_path(files: Files, path: str) -> bool:
    return path == "." or path in files or any(other.startswith(f"{path}/") for other in files)


def _missing_file_message(path: str) -> str:
    if any(fingerprint.is_excluded(str(candidate)) for candidate in (Path(path), *Path(path).parents)):
        return f"`{path}` is among the files that installing leaves out: name one that is copied."
    return f"`{path}` is not in the extension's folder: add the file, or correct the path."
