"""Finding the paths that a shell command may name.

Shell cannot be understood without running it, so this errs towards too many: every word that could be a path is one.
The ledger stores the answers with their hashes, and they stay in force until the routine is applied again.
"""

import os
import re
from functools import lru_cache
from itertools import pairwise

from apx.system.shell.programs import read_at_any_depth
from apx.system.shell.tokens import has_quoting, tokenize

_CURRENT_FOLDER = re.compile(r"""(?:\$PWD\b|\$\{PWD\}|\$\(pwd\)|`pwd`|\$\{workspaceFolder\})(["']?)/""")
_PATH_BREAKS = re.compile(r"""[\s;&|<>()`'"=]+""")
_OVERWRITTEN = re.compile(r"""(?:(?<![>=<-])>(?!>) *| (?:-o|--output)[ =])["']?([\w./-]+)(?![^\s;&|)"'])""")
_CHANGES_FOLDER = ("cd", "pushd", "-C", "--directory")
_MAX_FOLDERS = 16
_MAX_FOLDER_LENGTH = 255


@lru_cache(maxsize=1024)
def candidate_paths(command: str) -> frozenset[str]:
    """Return each path that a command may name, from the folder that it starts in or one that it changes to."""
    command = with_relative_folder(command)
    # A path may be a part of a word, as in `--hook=x.py` or `sh -c 'cd bin; ./run'`. Only quoting makes it any longer.
    words = _PATH_BREAKS.split(command)
    if has_quoting(command):
        words += _words_and_operators(command)
        words += _words_in_inner_quotes(command)
    folders = [""]
    for before, word in pairwise(words):
        if before in _CHANGES_FOLDER and len(folders) < _MAX_FOLDERS:
            folders += [path for path in (word, os.path.join(folders[-1], word)) if len(path) <= _MAX_FOLDER_LENGTH]
    names = {word for word in words if word and len(word) < 1024 and "\n" not in word}
    return frozenset(os.path.normpath(os.path.join(folder, name)) for folder in set(folders) for name in names)


def with_relative_folder(command: str) -> str:
    """Write `$PWD/` and its like as `./`."""
    return _CURRENT_FOLDER.sub(r".\1/", command)


@lru_cache(maxsize=1024)
def overwritten_paths(command: str) -> frozenset[str]:
    """Return the plainly written paths that a command writes afresh, with `>`, `-o` or `--output`."""
    return frozenset(map(os.path.normpath, _OVERWRITTEN.findall(command)))


def _words_in_inner_quotes(command: str) -> list[str]:
    """Return the scripts and the changes of folder that are quoted inside quotes, as in `sh -c 'sh "my job.sh"'`."""
    if not any(has_quoting(token.value) or "$(" in token.value for token in tokenize(command)):
        return []
    files, inner_commands = read_at_any_depth(command)
    words = []
    for inner in sorted(inner_commands):
        for before, word in pairwise(_words_and_operators(inner)):
            if before in _CHANGES_FOLDER and _PATH_BREAKS.search(word):
                words += [before, word]
    return words + sorted(file for file in files if _PATH_BREAKS.search(file))


def _words_and_operators(command: str) -> list[str]:
    """Return the unquoted words, and each run of operators such as `&&`, up to a quote that is never closed."""
    runs: list[list[str]] = []
    operator_end = None
    for kind, text, value, start in tokenize(command):
        if kind == "unclosed":
            break
        if kind == "word":
            runs.append([value])
        elif kind != "comment" and text != "\n":
            operator = text.lstrip("0123456789")
            if start != operator_end or operator != text:
                runs.append([])
            runs[-1].append(operator)
            operator_end = start + len(text)
    return ["".join(run) for run in runs]
