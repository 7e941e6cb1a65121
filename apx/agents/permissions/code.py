"""Telling code from data, by a file's name and run bit."""

import os
import stat
from fnmatch import fnmatchcase

from apx.agents.permissions.paths import casefold_path
from apx.system import scripts

PLAIN_TEXT = ".md, .rst, .txt, .csv, .tsv and .log"
_PLAIN_TEXT_SUFFIXES = (".md", ".rst", ".txt", ".csv", ".tsv", ".log")
# Besides the scripts that a command names, there are those that an interpreter loads by itself.
_SCRIPT_SUFFIXES = (
    *scripts.SUFFIXES,
    *(".pyc", ".pyw", ".pyz", ".pth", ".so", ".dylib", ".node", ".jsx", ".tsx", ".cts", ".pm", ".bat", ".command"),
)
_BUILD_FILES = (
    *("requirements*.txt", "cmakelists.txt", "*makefile", "justfile", "dockerfile", "gemfile", "rakefile"),
    *("package.json", "pyproject.toml", "setup.cfg", "cargo.toml", "*compose.y*ml"),
)


def is_script(path: str) -> bool:
    """Return whether an absolute path has a script's suffix, or is a file with a run bit. It need not exist."""
    if casefold_path(path).endswith(_SCRIPT_SUFFIXES):
        return True
    try:
        mode = os.stat(path).st_mode
    except OSError:
        return False
    return stat.S_ISREG(mode) and bool(mode & 0o111)


def is_build_file(path: str) -> bool:
    """Return whether a file tells a build tool what to install or run."""
    name = casefold_path(os.path.basename(path))
    return any(fnmatchcase(name, pattern) for pattern in _BUILD_FILES)


def is_plain_text(path: str) -> bool:
    """Return whether a file is of a kind that nothing runs, even beside code."""
    return casefold_path(path).endswith(_PLAIN_TEXT_SUFFIXES) and not is_build_file(path)
