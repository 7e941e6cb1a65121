"""The project files that a command would execute, and their hashes.

Shell cannot be understood without running it, so this errs towards too many: every word that could be a path is one.
"""

import glob
import hashlib
import json
import os
import re
import shlex
import stat
from collections.abc import Iterable, Sequence
from functools import lru_cache
from itertools import pairwise
from pathlib import Path

from apx.errors import ApxError
from apx.system.files import read_at_most, sha256_of

SUFFIXES = (
    *(".sh", ".bash", ".zsh", ".ksh", ".fish", ".py", ".js", ".mjs", ".cjs", ".ts", ".mts", ".rb", ".pl", ".php"),
    *(".lua", ".r", ".awk", ".sed", ".jq", ".ps1", ".tcl", ".go", ".jar", ".applescript", ".scpt", ".mk"),
)
_HERE = re.compile(r"""(?:\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`|\$\{workspaceFolder\})(["']?)/""")
_BREAKS = re.compile(r"""[\s;&|<>()`'"=]+""")
_OVERWRITTEN = re.compile(r"""(?:(?<![>=<-])>(?!>) *| (?:-o|--output)[ =])["']?([\w./-]+)(?![^\s;&|)"'])""")
_MOST_FOLDERS = 16
_LONGEST_FOLDER = 255
_LARGEST_SHOWN = 64 * 1024


def words_of(commands: Sequence[str]) -> str:
    """JSON: each path that the commands may name, from the project's folder or from one that they `cd` to.

    A file that they write afresh is their output, whatever its name.
    """
    outputs = {os.path.normpath(path) for command in commands for path in _OVERWRITTEN.findall(command)}
    return json.dumps(sorted({word for command in commands for word in _words(command)} - outputs))


@lru_cache(maxsize=256)
def words_among(command: str, words: str) -> str:
    """Those of a routine's words that this one of its commands has."""
    return json.dumps(sorted(_words(command).intersection(json.loads(words))))


def hashes_of(folder: Path, words: str) -> str:
    """JSON: the hash of each of those paths that is now a script, by its path in the project."""
    hashes = {path: digest for path in named_paths(folder, words) if (digest := _script_hash(f"{folder}/{path}"))}
    return json.dumps(hashes, sort_keys=True) if hashes else "{}"


def named_paths(folder: Path, words: str) -> set[str]:
    """Where in the project those words lead, whether or not a file is there."""
    paths = {path for word in json.loads(words) if (path := _inside(folder, word))}
    patterns = [path for path in paths if "*" in path and path.endswith(SUFFIXES)]
    return paths.union(*(glob.glob(pattern, root_dir=folder) for pattern in patterns))


def changed(folder: Path, words: str, approved: str) -> list[str]:
    """The scripts that have come, gone or been edited since these words were applied."""
    if (now := hashes_of(folder, words)) == approved:
        return []
    return sorted({path for path, _ in json.loads(now).items() ^ json.loads(approved).items()})


def require_approved(folder: Path, words: str, approved: str) -> None:
    """Just before a command starts. `approved` may cover other commands too."""
    present = json.loads(hashes_of(folder, words)).items()
    if paths := sorted(path for path, _ in present - json.loads(approved).items()):
        raise ApxError(not_applied(paths))


def text_of(path: Path, digest: str) -> str | None:
    """None if the file is large, is not text, or no longer has this hash."""
    try:
        content = read_at_most(path, _LARGEST_SHOWN)
        return content.decode() if hashlib.sha256(content).hexdigest() == digest else None
    except (OSError, UnicodeDecodeError):
        return None


def not_applied(paths: Iterable[str]) -> str:
    return f"{', '.join(paths)} changed since the last apply. Review it with `apx diff`, then run `apx apply`."


@lru_cache(maxsize=1024)
def _words(command: str) -> frozenset[str]:
    command = _HERE.sub(r".\1/", command)
    tokens = _BREAKS.split(command)
    if re.search(r"""['"\\]""", command):
        tokens += _quoted_tokens(command)
    folders = [""]
    for before, token in pairwise(tokens):
        if before in ("cd", "pushd", "-C", "--directory") and len(folders) < _MOST_FOLDERS:
            folders += [path for path in (token, os.path.join(folders[-1], token)) if len(path) <= _LONGEST_FOLDER]
    names = {token for token in tokens if token and len(token) < 1024 and "\n" not in token}
    return frozenset(os.path.normpath(os.path.join(folder, name)) for folder in set(folders) for name in names)


def _quoted_tokens(command: str) -> list[str]:
    lexer = shlex.shlex(command, posix=True, punctuation_chars=True)
    lexer.whitespace_split = True
    tokens: list[str] = []
    try:
        tokens.extend(lexer)
    except ValueError:
        return tokens  # A lone apostrophe, as in a here-document: the words before it still count.
    return tokens


def _inside(folder: Path, word: str) -> str | None:
    if word.startswith(("/", "..", "~", "$")):
        path = os.path.expanduser(re.sub(r"^\$(HOME|\{HOME\})/", "~/", word))
        parent, name = os.path.split(os.path.join(folder, path))
        word = os.path.relpath(os.path.join(os.path.realpath(parent), name), folder)
    return None if word.startswith(("../", "$")) else word


def _script_hash(path: str) -> str | None:
    try:
        status = os.stat(path)
        if stat.S_ISREG(status.st_mode) and (status.st_mode & 0o111 or path.lower().endswith(SUFFIXES)):
            return _hash(path, status.st_ino, status.st_ctime_ns) if status.st_size > 2**20 else sha256_of(path)
    except PermissionError:
        return "unreadable" if os.path.isfile(path) else None
    except (OSError, ValueError):
        pass
    return None


@lru_cache(maxsize=64)
def _hash(path: str, inode: int, changed: int) -> str:
    """A program of many megabytes is hashed again only when its inode says that it was touched."""
    return sha256_of(path)
