"""Finding the folders that a program needs to run, wherever it was installed: by nvm, pyenv, pipx, uv or by hand."""

import contextlib
import os
import shutil
from collections.abc import Iterator, Sequence
from pathlib import Path

_PROGRAM_FOLDERS = ("bin", "sbin", "shims", "libexec")
# Only these are taken from beside a `bin`, since some tools keep credentials there too, as cargo does.
_PARTS = (
    *_PROGRAM_FOLDERS,
    *("lib", "lib64", "include", "share", "ssl", "conf", "pyvenv.cfg"),
    *("versions", "version", "plugins", "pyenv.d", "rbenv.d", "installs"),
)
_MAX_SHEBANG = 256


def of_search_path(folders: Sequence[str]) -> set[str]:
    """Return the real paths that the programs in these folders need, which includes where their links lead."""
    found: set[str] = set()
    for folder in map(os.path.realpath, folders):
        if not os.access(folder, os.R_OK) or not os.path.isdir(folder):
            continue
        found.add(folder)
        found.update(_installation_around(Path(folder)))
        for entry in os.scandir(folder):
            if entry.is_symlink() and os.path.dirname(os.readlink(entry)):
                found.update(_of_file(entry.path))
    return found


def of_command(command: str, folder: str, search_path: str) -> set[str]:
    """Return the real paths that one command needs, with those of the interpreter that its first line names."""
    program = os.path.join(folder, command) if "/" in command else shutil.which(command, path=search_path)
    if not program or not os.path.isfile(program):
        return set()
    return {*_of_file(program), *_of_interpreter(program)}


def _of_interpreter(script: str) -> set[str]:
    try:
        with open(script, "rb") as file:
            first_line = file.readline(_MAX_SHEBANG)
    except OSError:
        return set()
    words = first_line.removeprefix(b"#!").split()
    if not first_line.startswith(b"#!") or not words or not words[0].startswith(b"/") or b"\0" in first_line:
        return set()
    return set(_of_file(os.fsdecode(words[0])))


def _of_file(program: str) -> Iterator[str]:
    if not (os.path.isfile(program) and os.access(program, os.X_OK)):
        return
    real = Path(program).resolve()
    yield str(real)
    # A virtual environment's `python` is a link, and needs what lies around both of its ends.
    for folder in {Path(program).parent.resolve(), real.parent}:
        yield from _installation_around(folder)
        base_python = folder / "python"
        if base_python.is_symlink() and (folder.parent / "pyvenv.cfg").exists():
            yield from _installation_around(base_python.resolve().parent)


def _installation_around(folder: Path) -> Iterator[str]:
    if "node_modules" in folder.parts:
        yield str(Path(*folder.parts[: folder.parts.index("node_modules") + 1]))
        return
    prefix, home = folder.parent, Path.home().resolve()
    if folder.name not in _PROGRAM_FOLDERS or home.is_relative_to(prefix):
        return
    # The rest of ~/.local is the owner's own data.
    parts = ("bin", "lib") if prefix == home / ".local" else _PARTS
    for name in parts:
        if (prefix / name).exists() and not (prefix / name).is_symlink():
            yield str(prefix / name)
    if (prefix / "pyvenv.cfg").exists():
        yield from _added_to_python_path(prefix)


def _added_to_python_path(environment: Path) -> Iterator[str]:
    """Yield the folders that a virtual environment imports from, as after `pip install -e`."""
    for file in environment.glob("lib/python*/site-packages/*.pth"):
        with contextlib.suppress(OSError):
            for line in file.read_text(errors="replace").splitlines():
                if line.startswith("/") and os.path.isdir(line):
                    yield os.path.realpath(line)
